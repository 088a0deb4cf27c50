"""What there is to show of one table, in plain lists and words, for the text and the picture."""

from collections.abc import Sequence
from dataclasses import dataclass

from nimmt_env.engine.branchless import Array
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variants import game_of
from nimmt_env.engine.variants.fan import flip
from nimmt_env.engine.variants.specials import PARTS
from nimmt_env.plumbing.checks import whole

ROW_NAMES = "ABCDEFGH"
# By bullheads: the colour of a card, and of the print on it.
COLOURS = {
    1: ("#f7f3e8", "#1f1d2b"),
    2: ("#8fd0f2", "#12365a"),
    3: ("#ffd24d", "#5a3a00"),
    5: ("#d8433b", "#ffffff"),
    7: ("#7d3fb8", "#ffffff"),
}
SPECIAL_NAMES = [name.replace("7", " 7").title() for name in PARTS]
_LONGEST_NAME = 20


@dataclass(frozen=True)
class Row:
    cards: list[int]
    cow: bool
    free: int  # slots left
    bullheads: int
    marks: list[str]


@dataclass(frozen=True)
class Player:
    name: str
    score: int
    card: int  # revealed in this turn or, between turns, in the last; 0 for none
    waiting: bool  # the card has yet to be placed
    notes: list[str]
    hand: list[int]  # 0 for a card that is not shown
    active: bool  # the table waits for this player alone, or the player has won


@dataclass(frozen=True)
class Scene:
    rules: Rules
    game: str
    moment: str
    rows: list[Row]
    players: list[Player]  # and the buffalo, last
    pool: list[int]  # the cards left to draft
    specials: list[str]  # face up
    footnote: str


def printable(text: object) -> str:
    """A user's text with every control character spelt out, so that a terminal only shows it."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def seat_names(rules: Rules, names: Sequence[str] | None = None) -> list[str]:
    """Short, printable and distinct: a name that several players share gets the seat's number."""
    shown = [printable(name.strip()) for name in names or ["player"] * rules.players]
    shown = [n if len(n) <= _LONGEST_NAME else "..." + n[3 - _LONGEST_NAME :] for n in shown]
    shown = [
        f"{n}_{seat}" if shown.count(n) > 1 or not names else n for seat, n in enumerate(shown)
    ]
    return shown + ["buffalo"] * (rules.seats - rules.players)


def row_names(bits: int) -> str:
    """The rows of a bit set, such as "row B" or "rows A and C"."""
    letters = [letter for row, letter in enumerate(ROW_NAMES) if bits >> row & 1]
    return f"row{'s' * (len(letters) > 1)} {' and '.join(letters)}"


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def scene_of(
    state: State, table: int, seat: int | None, names: Sequence[str] | None = None
) -> Scene:
    """The table with the hand of `seat` and the cards that all know, or with every hand."""
    table = whole("table", table, 0, state.size - 1)
    state, rules = state.part(table, table + 1), state.rules
    game, phase = game_of(rules), state.phase.item()
    shown = game.exposed(state)
    shown[slice(rules.players) if seat is None else seat] = True
    players = [
        _player(state, each, name, shown[each])
        for each, name in enumerate(seat_names(rules, names))
    ]
    title = rules.variant.replace("_", " ") + (f" to {rules.target}" if rules.target else "")
    stage = {Phase.DRAFT: "draft", Phase.OVER: "game over"}.get(
        phase, f"turn {state.turn.item() + 1} of {rules.hand_size}"
    )
    moment = stage if rules.last_round == 1 else f"round {state.round.item() + 1}, {stage}"
    free = game.facts(state)["pool"].values.ravel().tolist() if phase == Phase.DRAFT else []
    pool = [card for card, is_free in enumerate(free, 1) if is_free]
    specials = [SPECIAL_NAMES[kind - 1] for kind in _held(state.specials[:2])]
    rows = [_row(state, row) for row in range(rules.rows)]
    return Scene(rules, title, moment, rows, players, pool, specials, _footnote(state))


def _held(cards: Array) -> list[int]:
    return [card for card in cards.ravel().tolist() if card]


def _row(state: State, row: int) -> Row:
    variant, cards = state.rules.variant, _held(state.rows[row])
    marked = state.marker[row : row + 1].any()
    marks = []
    if marked and variant == "even_odd":
        marks = ["odd only" if cards[-1] % 2 else "even only"]
    if marked and variant == "mountain":
        marks = ["descends", f"next: {ROW_NAMES[row + (1 if state.forward.item() else -1)]}"]
    if variant == "buffalo":
        marks = ["Take 7"] * state.roomy[row].item() + ["Stop"] * state.stopped[row].item()
    free = game_of(state.rules).room(state)[row].item()
    return Row(
        cards, bool(marked) and variant == "jumping_cow", free, state.heads[row].item(), marks
    )


def _player(state: State, seat: int, name: str, shown: Array) -> Player:
    rules, placing = state.rules, state.revealed.any()
    turn = max(state.turn.item() - (not placing), 0)  # the turn whose cards are shown
    card, place = state.played[turn, seat].item(), state.order[seat].item() - state.cursor.item()
    waiting = bool(placing) and place >= 0
    notes = []
    if rules.variant == "flip" and (flip_turn := state.flipped[seat].item()):
        value = flip(state.played[turn, seat]).item()
        notes.append(f"flipped to {value}" if flip_turn == turn + 1 else "flip used")
    if took := state.took[turn, seat].item():
        notes.append(f"took {row_names(took)}: {plural(state.paid[turn, seat].item(), 'bullhead')}")
    active = state.phase.item() != Phase.PLAY and state.deciding[seat : seat + 1].any()
    if active:
        asked = {Phase.ROW: "must take a row", Phase.DRAFT: "picking a card"}
        notes.append(asked.get(state.phase.item(), "deciding for the team"))
    if waiting and rules.variant == "buffalo":  # only specials disturb the order of the numbers
        notes.append(f"in line: {place + 1}" if place else "next in line")
    if state.phase.item() == Phase.OVER:
        won = game_of(rules).win_shares(state.scores)[:, 0] > 0
        active = won[seat] if seat < rules.players else not won.any()
        notes += ["won"] * bool(active)
    hand = state.hands[seat]
    cards = _held(hand * shown) + [0] * len(_held(hand * ~shown))
    return Player(name, state.scores[seat].item(), card, waiting, notes, cards, bool(active))


def _footnote(state: State) -> str:
    if state.rules.variant != "buffalo":
        return ""
    using = state.using.item()
    note = f"{plural(len(_held(state.specials[2:])), 'hidden special')} left"
    return f"{note}; using {SPECIAL_NAMES[using - 1]}" if using else note
