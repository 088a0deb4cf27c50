"""One table played from a position, in the words of the rules."""

import numpy as np

from support.forms import WAIT
from support.match import Match


def cards_in(slots):
    return [card for card in slots.tolist() if card]


class Game:
    """One table played from a position. The reference follows, so expected values bind both."""

    def __init__(self, rows, hands, position=None, **rules):
        position = {"rows": rows, "hands": hands, **(position or {})}
        self.match = Match(1, position=position, players=len(hands), **rules)
        self.players = len(hands)

    def view(self, seat=0):
        return self.match.batch.view(seat)

    def hand(self, seat):
        return cards_in(self.view(seat).hand[0])

    def extra(self, name):
        return self.view().extras[name][0]

    def marked(self, name):
        return np.flatnonzero(self.extra(name)).tolist()

    @property
    def rows(self):
        return [cards_in(row) for row in self.view().rows[0]]

    @property
    def scores(self):
        return self.view().scores[0].tolist()

    @property
    def reward(self):
        return self.match.out.reward[0].tolist()

    @property
    def done(self):
        return self.match.out.done[0]

    @property
    def asked(self):
        """The legal actions of each seat that has a decision."""
        legal = [np.flatnonzero(mask).tolist() for mask in self.match.out.mask[0]]
        return {seat: actions for seat, actions in enumerate(legal) if actions != [WAIT]}

    def step(self, *actions):
        self.match.step([actions])

    def play(self, *cards):
        self.step(*(self.hand(seat).index(card) for seat, card in enumerate(cards)))

    def act(self, seat, *actions):
        """One step per action, while the other seats wait."""
        for action in actions:
            self.step(*(action if other == seat else WAIT for other in range(self.players)))

    def take(self, seat, row):
        self.act(seat, 10 + row)
