"""The competitive variants, all on the standard board."""

from .base import Table

FIRST_DRAFT_ACTION = 15
FIRST_FLIP_ACTION = 15


def lowest_row(rows, besides=None):
    """The row with the lowest last card."""
    others = [row for row in range(len(rows)) if row != besides]
    return min(others, key=lambda row: rows[row][-1])


class Tactics(Table):
    """Only the cards 1 to 10n+4 are used."""

    def __init__(self, **rules):
        super().__init__(**rules)
        self.cards = 10 * self.players + 4


class Pro(Tactics):
    """The hands are drafted in the open, and the four cards left open the rows."""

    def set_up(self, position):
        self.first = position.get("first", 0)
        self.known = [list(hand) for hand in self.hands]

    def play_round(self):
        if not self.rows:
            yield from self.draft()
        yield from super().play_round()

    def draft(self):
        pool = list(range(1, self.cards + 1))
        for pick in range(10 * self.players):
            seat = (self.first + pick) % self.players
            card = yield from self.ask(seat, {FIRST_DRAFT_ACTION + card - 1: card for card in pool})
            pool.remove(card)
            self.hands[seat] = sorted([*self.hands[seat], card])
            self.known[seat] = list(self.hands[seat])
        self.rows = [[card] for card in pool]
        self.opening = [[card] for card in pool]


class TwoEnded(Table):
    """A card may also go before a row's first card."""

    def row_for(self, value):
        after = [(value - cards[-1], 0, row) for row, cards in enumerate(self.rows)]
        before = [(cards[0] - value, 1, row) for row, cards in enumerate(self.rows)]
        fitting = [end for end in after + before if end[0] > 0]
        return min(fitting)[-1] if fitting else None  # after a last card wins an equal difference

    def after_placing(self, seat, row, took):
        *earlier, card = self.rows[row]
        if earlier and card < earlier[0]:
            self.rows[row] = [card, *earlier]


class EvenOdd(Table):
    """The marked row accepts one parity, and the marker moves after every take."""

    def set_up(self, position):
        self.mark(position.get("marker", lowest_row(self.rows)))

    def mark(self, row):
        self.marker = row
        self.parity = self.rows[row][-1] % 2

    def accepts(self, row, value):
        return row != self.marker or value % 2 == self.parity

    def after_placing(self, seat, row, took):
        if took:
            self.mark(lowest_row(self.rows, besides=self.marker))


class Mountain(Table):
    """The marked row descends, and the marker moves one row after every take."""

    def set_up(self, position):
        self.marker = position.get("marker", 3)
        self.direction = position.get("direction", -1)
        self.bounce()

    def bounce(self):
        if not 0 <= self.marker + self.direction <= 3:
            self.direction = -self.direction

    def row_for(self, value):
        fitting = []
        for row, cards in enumerate(self.rows):
            gap = cards[-1] - value if row == self.marker else value - cards[-1]
            if gap > 0:
                fitting.append((gap, row != self.marker, row))  # the marked row wins an equal gap
        return min(fitting)[-1] if fitting else None

    def after_placing(self, seat, row, took):
        if took:
            self.marker += self.direction
            self.bounce()


class JumpingCow(Table):
    """The cow, kept as the marker, fills a slot and jumps when its row is touched."""

    def set_up(self, position):
        self.marker = position.get("marker", lowest_row(self.rows))

    def capacity(self, row):
        return 4 if row == self.marker else 5

    def after_placing(self, seat, row, took):
        if row != self.marker:
            return
        self.marker = lowest_row(self.rows, besides=self.marker)
        while len(self.rows[self.marker]) == 5:
            self.take(seat, self.marker, sorted(self.rows[self.marker])[:4])
            self.marker = lowest_row(self.rows, besides=self.marker)


def can_flip(card):
    return card < 100 and card % 11 != 0


def flipped(card):
    return int(f"{card:02}"[::-1])


class Flip(Table):
    """Once a round, each player may have a card placed as if its digits were swapped."""

    def set_up(self, position):
        self.flips = {}  # seat: the turn in which it flipped

    def trial(self, seat, card, flip=False):
        trial = super().trial(seat, card)
        trial.flips = {seat: len(self.plays) - 1} if flip else {}
        return trial

    def reveal(self):
        chosen = yield {seat: self.card_options(seat) for seat in range(self.players)}
        for seat, (_, flip) in chosen.items():
            if flip:
                self.flips[seat] = len(self.plays)
        self.show({seat: card for seat, (card, _) in chosen.items()})

    def card_options(self, seat):
        options = {}
        for slot, card in enumerate(self.hands[seat]):
            options[slot] = (card, False)
            if seat not in self.flips and can_flip(card):
                options[FIRST_FLIP_ACTION + slot] = (card, True)
        return options

    def is_flipped(self, seat):
        return self.flips.get(seat) == len(self.plays) - 1

    def value(self, seat):
        card = self.revealed[seat]
        return flipped(card) if self.is_flipped(seat) else card

    def rank(self, seat):
        """A flipped card goes before an unflipped one of equal value."""
        return (self.value(seat), not self.is_flipped(seat))
