"""`master,search=N`: the master's likeliest moves, tried in deals drawn from its belief."""

from collections.abc import Iterator

import numpy as np

from nimmt_agents.networks.agent import parts
from nimmt_agents.networks.master.agent import Master
from nimmt_agents.networks.master.lookahead import lookahead
from nimmt_env import Phase, View
from nimmt_env.plumbing import Array

MAX_SAMPLES = 4096  # which is also how many deals are imagined at a time
_TRIED = 4  # cards at most,
_REACH = 12.0  # and only those within so many logits of the top one
_LOGIT = 0.1  # bullheads: what the master's logits are found to be worth
# Variances of the difference between two moves, in bullheads squared:
_OVERSIGHT = 1.0  # of the policy's error,
_MISJUDGED = 0.4  # of the search's error however many deals it tries,
_LUCK = 9.0  # and from deal to deal


class Searcher:
    """It takes the others to play as its own network does.

    It has no `policy`, since the probability of each move depends on the deals that it draws.
    """

    def __init__(self, master: Master, samples: int) -> None:
        self.master, self.samples = master, samples
        self.check, self.observe, self.belief = master.check, master.observe, master.belief
        self._rival = master.imagined(1.0)

    def act(self, view: View, rng: np.random.Generator) -> Array:
        self.observe(view)
        actions = view.legal.argmax(axis=1)
        for entries, part in self._parts(view, view.legal.sum(axis=1) > 1):
            heads = self.master.heads(part)
            logits = np.where(part.legal, heads.logits, -np.inf)
            tried = _likeliest(logits) | (part.legal & (part.phase == Phase.ROW)[:, None])
            if (doubt := tried.sum(axis=1) > 1).any():
                q_values = self._q_values(part[doubt], tried[doubt], rng)[..., 0]
                logits[doubt] = anchored(logits[doubt], q_values, tried[doubt], self.samples)
            noise = self.master.temperature * rng.gumbel(size=logits.shape)
            actions[entries] = (logits + noise).argmax(axis=1)
        return actions

    def values(self, view: View) -> Array:
        """(N, actions): the mean margin to the round's end in its deals; infinity if illegal."""
        margins, rng = self.master.values(view), np.random.default_rng(0)
        for entries, part in self._parts(view, view.deciding):
            margins[entries] = self._q_values(part, part.legal, rng)[..., 1]
        return np.where(view.legal, margins, np.inf)

    def _parts(self, view: View, wanted: Array) -> Iterator[tuple[Array, View]]:
        return parts(view, np.flatnonzero(wanted), MAX_SAMPLES // self.samples)

    def _q_values(self, view: View, tried: Array, rng: np.random.Generator) -> Array:
        """(N, actions, 2): the mean change in `potential`. All moves meet the same cards."""
        each = np.arange(len(view)).repeat(self.samples)
        deals = view[each].sample(rng, self.master.belief(view)[each])
        actions, own = deals.legal.argmax(axis=2), view.seat[each]
        at, seats = np.nonzero(deals.deciding & (np.arange(view.rules.players) != own[:, None]))
        if len(at):
            actions[at, seats] = self._rival.act(deals.view(seats, at), rng)

        entries, moves = np.nonzero(tried)
        at = (entries[:, None] * self.samples + np.arange(self.samples)).ravel()
        actions, own = actions[at], own[at]
        actions[np.arange(len(at)), own] = moves.repeat(self.samples)
        gained = lookahead(deals[at], actions, own, self.master, self._rival, rng)
        found = np.zeros((*tried.shape, 2))
        found[tried] = gained.reshape(-1, self.samples, 2).mean(axis=1)
        return found


def _likeliest(logits: Array) -> Array:
    ranked = np.sort(logits, axis=1)
    return logits >= np.maximum(ranked[:, -_TRIED], ranked[:, -1] - _REACH)[:, None]


def anchored(logits: Array, q_values: Array, tried: Array, samples: int) -> Array:
    """The logits of the moves tried go towards their Q-values, as far as the samples warrant."""
    trust = _OVERSIGHT / (_OVERSIGHT + _MISJUDGED + _LUCK / samples)
    residual = np.where(tried, q_values / _LOGIT - logits, 0)
    usual = residual.mean(axis=1, where=tried, keepdims=True)
    return logits + trust * (residual - usual) * tried
