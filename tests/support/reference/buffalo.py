"""Beat the Buffalo. The team has seats 0 to players - 1, and the buffalo the seat after them."""

from .base import Table, total

SPECIALS = ("take7", "stop", "replace", "insert", "push", "first", "last", "sort")

GO_ON = 15
FIRST_SPECIAL_ACTION = 16
LIFT = 24
FIRST_SEAT_ACTION = 25
NAME_BUFFALO = 31
FIRST_POSITION_ACTION = 32


class Buffalo(Table):
    def __init__(self, **rules):
        super().__init__(**rules)
        self.buffalo = self.players
        self.scores = [0] * (self.players + 1)

    def set_up(self, position):
        self.pile = list(position["pile"])
        specials = list(position.get("specials", []))
        self.face_up = [*specials, None, None][:2]
        self.hidden_specials = specials[2:]
        self.used_specials = []
        self.take7 = set()  # rows that hold six
        self.stopped = set()
        self.liftable = set()  # stopped rows, once a card has been placed
        self.taken_back = set()

    def win_shares(self):
        """The team needs strictly fewer bullheads than the buffalo."""
        return [float(self.scores[0] < self.scores[self.buffalo])] * self.players

    def seen(self):
        return super().seen() | self.taken_back

    def trial(self, seat, card):
        trial = super().trial(seat, card)
        trial.take7 = set(self.take7)
        return trial

    def charge(self, seat, amount):
        if seat == self.buffalo:
            self.scores[seat] += amount
            return
        for member in range(self.players):
            self.scores[member] += 2 * amount if self.players <= 2 else amount

    # Placing

    def show(self, chosen):
        super().show(chosen)
        self.revealed[self.buffalo] = self.pile.pop(0)
        self.order = sorted(self.revealed, key=self.rank)

    def place_next(self):
        """The team may use specials before each placement; an Insert may place the last card."""
        while self.order and (offers := self.offers()):
            seat = self.decider()
            choice = yield from self.ask(seat, {GO_ON: "go on", **offers})
            if choice == "go on":
                break
            yield from getattr(self, f"use_{choice}")(seat)
            if choice != "lift":
                self.discard(choice)
        if self.order:
            yield from super().place_next()

    def open_rows(self):
        return [row for row in range(4) if row not in self.stopped]

    def capacity(self, row):
        return 6 if row in self.take7 else 5

    def row_for(self, value):
        if [] in self.rows:
            return self.rows.index([])
        return super().row_for(value)

    def choose_row(self, seat):
        if seat == self.buffalo:
            return min(self.open_rows(), key=lambda r: (total(self.rows[r]), -self.rows[r][-1]))
        return (yield from super().choose_row(seat))

    def take(self, seat, row, cards):
        super().take(seat, row, cards)
        self.take7.discard(row)

    def after_placing(self, seat, row, took):
        self.liftable = set(self.stopped)

    # Deciding

    def decider(self):
        if self.order[0] != self.buffalo:
            return self.order[0]
        return min(range(self.players), key=self.revealed.get)

    def offers(self):
        """A special that cannot be carried through is not offered."""
        possible = {
            "take7": self.rows_without_take7(),
            "stop": self.usable_rows(),
            "replace": self.can_replace(),
            "insert": self.team_to_place() and self.usable_rows(),
            "push": len(self.usable_rows()) >= 2,
            "first": self.team_to_place(),
            "last": self.team_to_place(),
            "sort": True,
        }
        offers = {
            FIRST_SPECIAL_ACTION + kind: name
            for kind, name in enumerate(SPECIALS)
            if name in self.face_up and possible[name]
        }
        if self.liftable:
            offers[LIFT] = "lift"
        return offers

    def discard(self, name):
        self.used_specials.append(name)
        fresh = self.hidden_specials.pop(0) if self.hidden_specials else None
        self.face_up[self.face_up.index(name)] = fresh

    def usable_rows(self):
        return [row for row in self.open_rows() if self.rows[row]]

    def rows_without_take7(self):
        return [row for row in self.open_rows() if row not in self.take7]

    def team_to_place(self):
        return [seat for seat in self.order if seat != self.buffalo]

    def can_replace(self):
        return [seat for seat in self.team_to_place() if self.hands[seat]]

    def ask_seat(self, asked, seats):
        def action(seat):
            if seat == self.buffalo:
                return NAME_BUFFALO
            return FIRST_SEAT_ACTION + (seat - asked) % self.players

        return (yield from self.ask(asked, {action(seat): seat for seat in seats}))

    # The specials; `seat` chose it

    def use_take7(self, seat):
        self.take7.add((yield from self.ask_row(seat, self.rows_without_take7())))

    def use_stop(self, seat):
        self.stopped.add((yield from self.ask_row(seat, self.usable_rows())))

    def use_lift(self, seat):
        row = yield from self.ask_row(seat, self.liftable)
        self.stopped.remove(row)
        self.liftable.remove(row)

    def use_replace(self, seat):
        owner = yield from self.ask_seat(seat, self.can_replace())
        new = yield from self.ask(owner, dict(enumerate(self.hands[owner])))
        old = self.revealed[owner]
        self.give_up(owner, new)
        self.revealed[owner] = new
        self.hands[owner] = sorted([*self.hands[owner], old])
        self.known[owner] = sorted([*self.known[owner], old])
        self.taken_back.add(old)

    def use_insert(self, seat):
        owner = yield from self.ask_seat(seat, self.team_to_place())
        row = yield from self.ask_row(seat, self.usable_rows())
        self.order.remove(owner)
        self.squeeze_in(owner, self.revealed[owner], row)
        self.liftable = set(self.stopped)

    def use_push(self, seat):
        source = yield from self.ask_row(seat, self.usable_rows())
        positions = dict(enumerate(self.rows[source], start=FIRST_POSITION_ACTION))
        card = yield from self.ask(seat, positions)
        target = yield from self.ask_row(seat, [row for row in self.usable_rows() if row != source])
        self.rows[source].remove(card)
        self.squeeze_in(seat, card, target)

    def squeeze_in(self, seat, card, row):
        """The row stays ascending; on overflow the team takes all but its last card."""
        self.rows[row] = sorted([*self.rows[row], card])
        if len(self.rows[row]) > self.capacity(row):
            self.take(seat, row, self.rows[row][:-1])

    def use_first(self, seat):
        owner = yield from self.ask_seat(seat, self.team_to_place())
        self.order.remove(owner)
        self.order.insert(0, owner)

    def use_last(self, seat):
        owner = yield from self.ask_seat(seat, self.team_to_place())
        self.order.remove(owner)
        self.order.append(owner)

    def use_sort(self, seat):
        """Seats are named from first to last; the final one is implied."""
        for place in range(len(self.order) - 1):
            named = yield from self.ask_seat(seat, self.order[place:])
            self.order.remove(named)
            self.order.insert(place, named)
