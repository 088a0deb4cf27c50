"""A bot that learns its opponents between rounds, and searches on what it believes they hold.

python examples/opponent_model.py [--samples N] [--deals N]

It learns one habit: how often each opponent's next card is higher than its last. One who always
climbs holds nothing below its last card, and will play its lowest next.
"""

import numpy as np
import typer
from numpy.random import Generator

from nimmt_agents import Result, evaluate
from nimmt_env import Phase, Tables, View


class Reader:
    def __init__(self, samples: int = 32, learns: bool = True) -> None:
        self.samples, self.learns = samples, learns
        self.counts: dict[tuple[int, int], np.ndarray] = {}  # by table and seat: rises and falls

    def observe(self, view: View) -> None:
        """A round has ended, and all of its cards are in the history."""
        change = np.diff(view.history.played[:, :, 1:], axis=1)
        counts = np.stack([(change > 0).sum(axis=1), (change < 0).sum(axis=1)], axis=1)
        for entry, key in enumerate(zip(view.table.tolist(), view.seat.tolist(), strict=True)):
            known = self.counts.pop(key, 0) + counts[entry]
            if self.learns and view.phase[entry] != Phase.OVER:  # a new game brings strangers
                self.counts[key] = known

    def climbing(self, view: View) -> np.ndarray:
        """(N, opponents): the probability that each one's next card is higher than its last."""
        nothing = np.zeros((2, view.rules.players - 1))
        keys = zip(view.table.tolist(), view.seat.tolist(), strict=True)
        rises, falls = np.stack([self.counts.get(key, nothing) for key in keys], axis=1) + 0.1
        return rises / (rises + falls)

    def act(self, view: View, rng: Generator) -> np.ndarray:
        entries, slots = np.nonzero((view.hand > 0) & (view.phase == Phase.PLAY)[:, None])
        climbing, each = self.climbing(view), np.arange(len(view)).repeat(self.samples)
        deals = self.imagine(view[each], climbing[each], rng)  # every card is tried on the same
        tables = deals[(entries[:, None] * self.samples + np.arange(self.samples)).ravel()]
        entries, slots = entries.repeat(self.samples), slots.repeat(self.samples)
        totals = np.where(view.hand > 0, 0.0, np.inf)
        costs = self.try_out(tables, view[entries], slots, climbing[entries], rng)
        np.add.at(totals, (entries, slots), costs)
        return view.routine_actions(totals.argmin(axis=1), rng)

    def imagine(self, view: View, climbing: np.ndarray, rng: Generator) -> Tables:
        last = view.history.played[np.arange(len(view)), view.turn - 1, 1:, None]  # 0 at first
        above = np.arange(view.rules.cards + 1) > last
        weights = np.where(above, climbing[..., None], 1 - climbing[..., None]) ** 2
        return view.sample(rng, weights=weights)

    def try_out(
        self,
        tables: Tables,
        view: View,
        slots: np.ndarray,
        climbing: np.ndarray,
        rng: Generator,
    ) -> np.ndarray:
        """What each of `slots` costs over the rest of the round."""
        players, everyone = view.rules.players, np.arange(len(view))[:, None]
        seats = (view.seat[:, None] + np.arange(players)) % players  # a View lists its own first
        own, others = (everyone, seats[:, :1]), (everyone, seats[:, 1:])
        while not (over := tables.done | (tables.round > view.round)).all():
            actions, highest = tables.random_actions(rng), view.rules.hand_size - 1 - tables.turn
            keeps_habit = rng.random(climbing.shape) < abs(2 * climbing - 1)
            by_habit = np.where(climbing > 0.5, 0, highest[:, None])
            actions[others] = np.where(keeps_habit, by_habit, actions[others])
            actions[own] = np.where(tables.turn == view.turn, slots, actions[own][:, 0])[:, None]
            choosing = tables.phase == Phase.ROW
            cheapest = tables.view(0, choosing).cheapest_row
            actions[choosing] = view.rules.actions["row"].start + cheapest[:, None]
            tables.step(actions, idle=over)
        return tables.scores[own][:, 0] - view.scores[:, 0]


def main(samples: int = 32, deals: int = 25) -> dict[bool, Result]:
    results = {}
    for learns in (False, True):
        field = ["lowest", "highest", "highest"]
        result = results[learns] = evaluate(Reader(samples, learns), field, deals, rounds=4)
        print(f"learns={learns}: {result.bullheads:.2f} ± {result.bullheads_ci:.2f} a round")
    return results


if __name__ == "__main__":
    typer.run(main)
