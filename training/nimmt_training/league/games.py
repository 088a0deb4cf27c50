"""The learner's games at the league's tables, as samples of its real choices.

A VecEnv would need a step from every seat each time, and a third of those are waits or forced.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from nimmt_agents.neural.entity.network import BULLHEADS
from nimmt_env import Driver, Phase, Rules, Tables, View, reward_function
from nimmt_env.plumbing import Array
from nimmt_training.arrays import Arrays, joined
from nimmt_training.league.credit import Step, credit
from nimmt_training.league.members import LEARNER, League
from nimmt_training.league.trainee import Judge, Trainee
from nimmt_training.runs.config import Config

_STRETCH = 12  # rounds. A longer game is learnt from piece by piece
_JUDGED_AT_ONCE = 1024  # entries, to stay in the cache
_LOSS_A_ROUND = 15  # roughly, by the player who ends a game


class Games:
    def __init__(
        self, config: Config, league: League, trainee: Trainee, rng: np.random.Generator
    ) -> None:
        self._config, self._league, self._trainee, self._rng = config, league, trainee, rng
        self._judge: Judge = trainee.judge
        self._chosen: tuple[tuple[Array, ...], Arrays] = (), {}
        self._halls = [self._hall() for _ in range(2 if len(set(config.table_sizes)) > 1 else 1)]

    def play(self, judge: Judge) -> Arrays:
        """The samples of one update, with their advantages and returns."""
        self._judge = judge
        return joined([part for hall in self._halls for part in next(hall)])

    def _hall(self) -> Iterator[list[Arrays]]:
        """Tables of one size at a time. Those of more players or rounds are fewer."""
        config, rng = self._config, self._rng
        while True:
            players = int(rng.choice(config.table_sizes or [config.rules.players]))
            rules = replace(config.rules, players=players)
            size = max(4 * config.tables // (len(self._halls) * players * _rounds(rules)), 1)
            tables = Tables.deal(size, int(rng.integers(2**63)), rules=rules)
            agents, places = self._league.seat(size, players, rng)
            places = np.where(places == LEARNER, len(agents), places)
            driver = Driver(tables, [*agents, self], rng, places)
            while not tables.done.all():
                steps, last = [], tables.round.max() + _STRETCH
                while not tables.done.all() and tables.round.max() < last:
                    steps.append(self._step(driver))
                credit(steps, ~tables.done, config.gamma, config.gae_lambda)
                yield [step.samples for step in steps if step.samples]

    def _step(self, driver: Driver) -> Step:
        tables, config, self._chosen = driver.tables, self._config, ((), {})
        before, playing = tables.round, tables.phase == Phase.PLAY
        # Tables wait for each other's row choices, so that their hands and histories stay alike.
        outcome = driver.step(idle=playing & (tables.phase == Phase.ROW).any())
        reward = reward_function(config.reward, tables.rules)(outcome) * config.reward_scale
        margin = reward_function("relative", tables.rules)(outcome) / -BULLHEADS
        return Step(*self._chosen, np.stack([reward, margin], axis=-1), tables.round != before)

    def act(self, view: View, rng: np.random.Generator) -> Array:
        actions, real = view.legal.argmax(axis=1), view.legal.sum(axis=1) > 1
        if real.any():
            view = view if real.all() else view[real]
            self._chosen = (view.table, view.seat), self._choose(view)
            actions[real] = self._chosen[1]["actions"]
        return actions

    def _choose(self, view: View) -> Arrays:
        seen, legal = self._trainee.observe(view), np.ascontiguousarray(view.legal)
        parts = []
        with torch.no_grad():
            for start in range(0, len(view), _JUDGED_AT_ONCE):
                some = {name: each[start : start + _JUDGED_AT_ONCE] for name, each in seen.items()}
                logits, values, margins = self._judge(some)
                parts.append((logits, values, 0 * logits if margins is None else margins))
            logits, values, margins = (torch.cat(each) for each in zip(*parts, strict=True))
            chances = log_chances(logits, legal).numpy()
        noise = np.log(self._rng.standard_exponential(legal.shape, np.float32) + 1e-20)
        actions = (chances - noise).argmax(axis=1)
        taken = np.arange(len(view)), actions
        return seen | {
            "legal": legal,
            "actions": actions,
            "log_chance": chances[taken],
            "values": np.column_stack([values.numpy(), margins.numpy()[taken]]),
        }


def log_chances(logits: torch.Tensor, legal: Array) -> torch.Tensor:
    return logits.masked_fill(torch.as_tensor(~legal), -1e30).log_softmax(dim=1)


def _rounds(rules: Rules) -> int:
    """About how many a game has, or a stretch of it."""
    to_target = 1 + rules.target // _LOSS_A_ROUND if rules.target else _STRETCH
    return min(rules.last_round or _STRETCH, to_target, _STRETCH)
