"""An agent that notes what is asked of it."""

import numpy as np

MADE = []  # every Spy of this process, for those that a spec makes


class Spy:
    def __init__(self, log=None):
        self.decisions, self.rounds, self.closed, self.log = [], [], 0, log
        MADE.append(self)

    def act(self, view, rng):
        assert view.deciding.all() and not self.closed
        facts = view.table, view.seat, view.game, view.round, view.turn, view.phase
        self.decisions += map(tuple, np.column_stack(facts).tolist())
        return view.random_actions(rng)

    def observe(self, view):
        assert view.history.played[:, -1].all() and not view.hand.any() and not self.closed
        facts = view.table, view.seat, view.game, view.round, view.phase
        self.rounds += map(tuple, np.column_stack(facts).tolist())

    def close(self):
        self.closed += 1
        if self.log:
            with open(self.log, "a") as file:  # noqa: PTH123
                print(len(self.rounds), file=file)
