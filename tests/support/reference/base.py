"""The base game.

A round is one generator that reads like the rulebook. Wherever somebody must decide, it yields
`{seat: {slot action: meaning}}` and is sent back `{seat: meaning}`.
"""

from copy import copy


def bullheads(card):
    if card == 55:
        return 7
    if card % 11 == 0:
        return 5
    if card % 10 == 0:
        return 3
    if card % 5 == 0:
        return 2
    return 1


def total(cards):
    return sum(bullheads(card) for card in cards)


class Table:
    def __init__(
        self,
        players=4,
        rounds=None,
        target=None,
        row_choice="agent",
        cards=104,
        rows=4,
        row_size=5,
        hand_size=10,
    ):
        self.players = players
        self.rounds = 1 if rounds is None and target is None else rounds
        self.target = target
        self.row_choice = row_choice
        self.cards = cards
        self.row_size = row_size
        self.hand_size = hand_size
        self.first_row_action = hand_size
        self.wait = hand_size + rows
        self.scores = [0] * players
        self.rounds_played = 0
        self.questions = {}

    # Driving a table

    def deal(self, position):
        """Start a round. Scores carry over unless the position gives them."""
        self.rows = [list(row) for row in position.get("rows", [])]
        self.hands = [sorted(hand) for hand in position.get("hands", [[]] * self.players)]
        self.scores = list(position.get("scores", self.scores))
        self.opening = [list(row) for row in self.rows]
        self.known = [[] for _ in self.hands]  # per seat: held cards that everybody knows of
        self.revealed = {}  # seat: card, for this turn
        self.order = []  # seats still to place, the next one first
        past = self.hand_size - len(self.hands[0]) if self.rows else 0  # short hands start late
        self.plays = [{}] * past  # per turn: its `revealed`
        self.boards = [[[]] * len(self.rows)] * past  # per turn: the rows as it began
        self.takes = []  # (turn, seat, row, cards)
        self.set_up(position)
        self.script = self.play_round()
        self.questions = next(self.script)

    def legal(self, seat):
        return sorted(self.questions.get(seat, [self.wait]))

    def step(self, actions):
        """Play on to the next decision or the round's end; return what each score gained."""
        for seat, action in enumerate(actions):
            if action not in self.legal(seat):
                raise ValueError(f"seat {seat} may play {self.legal(seat)}, not {action}")
        before = list(self.scores)
        answers = {seat: options[actions[seat]] for seat, options in self.questions.items()}
        try:
            self.questions = self.script.send(answers)
        except StopIteration:
            self.questions = {}
        return [now - then for now, then in zip(self.scores, before, strict=True)]

    def ask(self, seat, options):
        answers = yield {seat: options}
        return answers[seat]

    def ask_row(self, seat, rows):
        return (yield from self.ask(seat, {self.first_row_action + row: row for row in rows}))

    @property
    def round_over(self):
        return not self.questions

    @property
    def game_over(self):
        reached = self.target is not None and max(self.scores) >= self.target
        return self.round_over and (reached or self.rounds_played == self.rounds)

    def win_shares(self):
        lowest = min(self.scores)
        return [(score == lowest) / self.scores.count(lowest) for score in self.scores]

    def seen(self):
        """Every card that has been in a row or revealed this round."""
        cards = {card for row in self.opening for card in row}
        cards.update(card for turn in self.plays for card in turn.values())
        return cards

    def trial(self, seat, card):
        """A copy of the table in which `seat` has just revealed `card`, to try a placement on."""
        trial = copy(self)
        trial.rows = [list(row) for row in self.rows]
        trial.scores = list(self.scores)
        trial.revealed = {seat: card}
        trial.takes = []
        return trial

    # The rules

    def play_round(self):
        while any(self.hands):
            yield from self.reveal()
            while self.order:
                yield from self.place_next()
        self.rounds_played += 1

    def reveal(self):
        """All commit a card at once; the cards are placed lowest first."""
        chosen = yield {seat: dict(enumerate(hand)) for seat, hand in enumerate(self.hands)}
        self.show(chosen)

    def show(self, chosen):
        for seat, card in chosen.items():
            self.give_up(seat, card)
        self.revealed = dict(chosen)
        self.plays.append(self.revealed)
        self.boards.append([list(row) for row in self.rows])
        self.order = sorted(self.revealed, key=self.rank)

    def give_up(self, seat, card):
        self.hands[seat].remove(card)
        if card in self.known[seat]:
            self.known[seat].remove(card)

    def place_next(self):
        seat = self.order[0]
        row = self.row_for(self.value(seat))
        if row is None:
            row = yield from self.choose_row(seat)
        self.place(seat, row)
        self.order.pop(0)

    def row_for(self, value):
        """The row whose last card is the closest below; None for a card that is too low."""
        gaps = [(value - self.rows[row][-1], row) for row in self.open_rows()]
        fitting = [(gap, row) for gap, row in gaps if gap > 0 and self.accepts(row, value)]
        return min(fitting)[1] if fitting else None

    def choose_row(self, seat):
        if self.row_choice == "cheapest":
            return self.cheapest_row()
        return (yield from self.ask_row(seat, self.open_rows()))

    def cheapest_row(self):
        return min(self.open_rows(), key=lambda row: total(self.rows[row]))

    def place(self, seat, row):
        """A card that is too low, or one too many, takes the row and opens it anew."""
        too_low = self.row_for(self.value(seat)) is None
        takes = too_low or len(self.rows[row]) >= self.capacity(row)
        if takes:
            self.take(seat, row, self.rows[row])
        self.rows[row].append(self.revealed[seat])
        self.after_placing(seat, row, takes)

    def take(self, seat, row, cards):
        self.takes.append((len(self.plays) - 1, seat, row, list(cards)))
        self.charge(seat, total(cards))
        self.rows[row] = [card for card in self.rows[row] if card not in cards]

    # What the variants change

    def set_up(self, position):
        pass

    def value(self, seat):
        return self.revealed[seat]

    def rank(self, seat):
        return self.value(seat)

    def open_rows(self):
        return list(range(len(self.rows)))

    def accepts(self, row, value):
        return True

    def capacity(self, row):
        return self.row_size

    def charge(self, seat, amount):
        self.scores[seat] += amount

    def after_placing(self, seat, row, took):
        pass
