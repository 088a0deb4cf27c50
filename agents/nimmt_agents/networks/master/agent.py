"""The master's network as an agent, in numpy."""

from collections import defaultdict
from functools import partial
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from nimmt_agents.networks.agent import Network, parts, softmax
from nimmt_agents.networks.entity import BULLHEADS, EntityAgent, EntityPass
from nimmt_agents.networks.master.belief import card_probs
from nimmt_agents.networks.master.belief_features import KINDS
from nimmt_agents.networks.master.features import MasterGroups
from nimmt_agents.networks.provenance import Training
from nimmt_env import Driver, Entrant, Phase, Rules, View
from nimmt_env.plumbing import Array

# The logits of self-play between which it gives up assuming equals. With no evidence, it is near 0.
_EQUALS, _OTHERS = -0.4, -1.6


class Master(EntityAgent):
    """It draws from the softmax of its logits over its temperature. At 0 it plays the top move."""

    stateless, version = False, 6
    encoder: Any = MasterGroups

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        """Names such as "pro/card" are of a further network, which plays that variant."""
        networks: dict[str, dict[str, Array]] = defaultdict(dict)
        for name, array in weights.items():
            variant, _, matrix = name.rpartition("/")
            networks[variant][matrix] = np.asarray(array, np.float32)
        super().__init__(networks.pop(""), header)
        self._arrays, self._by_variant = weights, dict(networks)
        for each in networks.values():
            self._require_shapes(each)
            self.version = 7
        self.encoder, self._temperature = MasterGroups(), header["temperature"]
        if not isinstance(self._temperature, int | float) or not 0 <= self._temperature <= 100:
            raise ValueError(f"temperature must be from 0 to 100, but got {self._temperature!r}.")
        self.sample = self._temperature > 0
        self.training = self.training or Training(Rules(), None, None)

    @classmethod
    def combined(cls, first: "Master", *others: "Master") -> Self:
        """One agent, in which each of `others` plays its own variant, and `first` the rest.

        Its weights are rounded to 16 bits, which halves its file.
        """
        own, arrays = first.own_rules(required=False), dict(first.arrays)
        variants = [*first.training.variants] if first.training else []
        for other in others:
            rules = other.own_rules(required=False)
            prefix = f"{rules.variant}/"
            new = rules.variant != own.variant and f"{prefix}card" not in arrays
            if not new or rules.is_house_rule or other.width != first.width:
                raise ValueError(
                    f"The master of {rules.variant} cannot be combined with these. Each needs the "
                    f"first one's width of {first.width}, and another of the nine games."
                )
            Training(rules, None, None, (own.variant,)).check(own)
            arrays |= {prefix + name: each for name, each in other.weights_for(rules).items()}
            variants.append(rules.variant)
        training = Training(own, None, None, tuple(dict.fromkeys(variants)))
        halved = {name: each.astype(np.float16) for name, each in arrays.items()}
        return cls(halved, first.header | {"training": training.to_dict()})

    @classmethod
    def shapes(cls, width: int) -> dict[str, tuple[int, int]]:
        """The order is that of a checkpoint's optimiser, so the newest come last."""
        shapes = super().shapes(width) | {"belief_head": (width // 2, sum(KINDS.values()))}
        newest = {name: shapes.pop(name) for name in ("seat_head", "table_head")}
        return shapes | newest | {"self_play_head": (width, 3)}

    def weights_for(self, rules: Rules) -> dict[str, Array]:
        return self._by_variant.get(str(rules.variant), self.weights)

    @property
    def arrays(self) -> dict[str, Array]:
        return self._arrays

    @property
    def temperature(self) -> float:
        """A network that was saved at 0 draws at 1 if it is told to sample."""
        return (self._temperature or 1) if self.sample else 0

    def act(self, view: View, rng: np.random.Generator) -> Array:
        self.encoder.observe(view)
        return super().act(view, rng)

    def observe(self, view: View) -> None:
        self.encoder.observe(view)

    def imagined(self, temperature: float) -> Entrant:
        """A copy that remembers nothing, to play in sampled deals."""
        copy = Master(self.arrays, self.header | {"temperature": temperature})
        copy.any_rules = True
        return Entrant("master", SimpleNamespace(act=partial(Network.act, copy)))

    def critic(self, view: View) -> Array:
        """(N, 2), in bullheads: the value of what it plays for, and its margin."""
        return np.concatenate([_critic(each) for each in self.passes(view)])

    def values(self, view: View) -> Array:
        """(N, actions): the margin that it expects from here to the round's end; inf if illegal."""
        self.check(view.rules)
        margins = np.zeros(view.legal.shape)
        for entries, part in parts(view, np.flatnonzero(view.deciding)):
            passes = [(each.heads(view.rules), _critic(each)) for each in self.passes(part)]
            found = ((h.logits, h.margin_by_action, critic[:, 1]) for h, critic in passes)
            logits, by_action, margin = map(np.concatenate, zip(*found, strict=True))
            usual = (softmax(np.where(part.legal, logits, -np.inf)) * by_action).sum(axis=1)
            margins[entries] = margin[:, None] + BULLHEADS * (by_action - usual[:, None])
        waiting = ~view.deciding & ~np.isin(view.phase, (Phase.OVER, Phase.ROUND_OVER))
        for entries, part in parts(view, np.flatnonzero(waiting)):
            margins[entries] = self._at_its_next_decision(part)[:, None]
        return np.where(view.legal, margins, np.inf)

    def _at_its_next_decision(self, view: View) -> Array:
        """The critic knows only decisions, so the others first make theirs in a sampled deal."""
        tables = view.sample(rng := np.random.default_rng(0))
        own, before = (np.arange(len(view)), view.seat), tables.margins
        driver = Driver(tables, self.imagined(0), rng)
        while True:
            over = tables.done | (tables.round != view.round)
            if (settled := over | tables.deciding[own]).all():
                later = self.critic(tables.view(view.seat))[:, 1]
                return (tables.margins - before)[own] + later * ~over
            driver.step(idle=settled)

    def belief(self, view: View) -> Array:
        """(N, players - 1, cards + 1): the probability that each next seat holds each card."""
        probs = np.zeros((len(view), view.rules.players - 1, view.rules.cards + 1))
        for entries, part in parts(view, np.arange(len(view))):
            logits = [each.head("seat", "belief_head") for each in self.passes(part)]
            probs[entries] = card_probs(part, np.concatenate(logits))
        return probs

    def forward(self, view: View, moving: bool) -> Array:
        return super().forward(view, moving) / max(self.temperature or 1, 1e-9)


def _critic(trunk: EntityPass) -> Array:
    """That of self-play, until the others show that they are not its equals."""
    league, self_play = trunk.table_head("critic_head"), trunk.table_head("self_play_head")
    equals = np.interp(self_play[:, 2:], (_OTHERS, _EQUALS), (0, 1))
    return BULLHEADS * (equals * self_play[:, :2] + (1 - equals) * league)
