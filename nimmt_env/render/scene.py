"""What there is to show of one table, in plain lists and words, for the text and the picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nimmt_env.engine import naming
from nimmt_env.engine.rules import ROW_NAMES, Rules
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variant import Hints
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing import Array, plural, printable, whole

# By bullheads: the colour of a card, and of the print on it.
_COLOURS = {
    1: ("#f7f3e8", "#1f1d2b"),
    2: ("#8fd0f2", "#12365a"),
    3: ("#ffd24d", "#5a3a00"),
    5: ("#d8433b", "#ffffff"),
    7: ("#7d3fb8", "#ffffff"),
}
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
    team_note: str  # on the one score of a team
    two_ended: bool  # the rows also grow at the front


def colours(bullheads: int) -> tuple[str, str]:
    """A value that no standard card has takes the colours of the next higher one."""
    return _COLOURS[min((each for each in _COLOURS if each >= bullheads), default=7)]


def seat_names(rules: Rules, names: Sequence[str] | None = None) -> list[str]:
    """Short, printable and distinct: a name that several players share gets the seat's number."""
    if names and (isinstance(names, str) or len(names) != rules.players):
        raise ValueError(f"Give a list of {rules.players} names, one per player, not {names!r}.")
    shown = [printable(str(name).strip()) for name in names or ["player"] * rules.players]
    shown = [n if len(n) <= _LONGEST_NAME else "..." + n[3 - _LONGEST_NAME :] for n in shown]
    shown = [
        f"{n}_{seat}" if shown.count(n) > 1 or not names else n for seat, n in enumerate(shown)
    ]
    rival = rules._setup.rival
    return [*shown, rival] if rival else shown


def standings(rules: Rules, names: Sequence[str], scores: Sequence[int], over: bool) -> str:
    """Such as "Ann 5, Bo 7", or when the game is `over`, "Ann won: Ann 5, Bo 7"."""
    sides = [("team", scores[0]), (names[-1], scores[-1])] * rules.cooperative
    listed = ", ".join(f"{n} {score}" for n, score in sides or zip(names, scores, strict=True))
    if not over:
        return listed
    shares = game_of(rules).win_shares(np.array(scores)[:, None])[:, 0]
    winners = " and ".join(name for name, share in zip(names, shares, strict=False) if share)
    if rules.cooperative:
        winners = "the team" if winners else f"the {names[-1]}"
    return f"{winners} won: {listed}"


def row_names(rows: Sequence[int]) -> str:
    """Such as "row B" or "rows A and C"."""
    return f"row{'s' * (len(rows) > 1)} {' and '.join(ROW_NAMES[row] for row in rows)}"


def scene_of(
    state: State, table: int, seat: int | None, names: Sequence[str] | None = None
) -> Scene:
    """The table with the hand of `seat` and the cards that all know, or with every hand."""
    table = whole("table", table, 0, state.size - 1)
    state, rules = state.part(table, table + 1), state.rules
    game, phase = game_of(rules), state.phase.item()
    shown, hints = game.exposed(state), game.hints(state)
    if seat is not None:
        seat = whole("seat", seat, 0, rules.players - 1)
    shown[slice(rules.players) if seat is None else seat] = True
    players = [
        _player(state, each, name, shown[each], hints)
        for each, name in enumerate(seat_names(rules, names))
    ]
    title = naming.title(rules.variant).replace("_", " ")
    title += f" to {rules.target}" if rules.target else ""
    stage = {Phase.DRAFT: "draft", Phase.OVER: "game over", Phase.ROUND_OVER: "over"}.get(
        phase, f"turn {state.turn.item() + 1} of {rules.hand_size}"
    )
    moment = stage if rules.last_round == 1 else f"round {state.round.item() + 1}, {stage}"
    rows = [
        Row(_held(cards), row == hints.cow, room.item(), heads.item(), hints.marks.get(row, []))
        for row, (cards, room, heads) in enumerate(
            zip(state.rows, game.room(state), state.heads, strict=True)
        )
    ]
    pool, specials = list(hints.pool), list(hints.specials)
    extras = hints.footnote, hints.team_note, game.two_ended
    return Scene(rules, title, moment, rows, players, pool, specials, *extras)


def _held(cards: Array) -> list[int]:
    return [card for card in cards.ravel().tolist() if card]


def _player(state: State, seat: int, name: str, shown: Array, hints: Hints) -> Player:
    rules, placing, turn = state.rules, state.revealed.any(), state.turn_on_show()
    card, place = state.played[turn, seat].item(), state.order[seat].item() - state.cursor.item()
    waiting = bool(placing) and place >= 0
    notes = [hints.notes[seat]] if seat in hints.notes else []
    if took := state.took[turn, seat].item():
        rows = row_names([row for row in range(rules.rows) if took >> row & 1])
        notes.append(f"took {rows}: {plural(state.paid[turn, seat].item(), 'bullhead')}")
    active = state.phase.item() != Phase.PLAY and state.deciding[seat : seat + 1].any()
    if active:
        asked = {Phase.ROW: "must take a row", Phase.DRAFT: "picking a card"}
        notes.append(asked.get(state.phase.item(), "deciding for the team"))
    if waiting and hints.queued:
        notes.append(f"in line: {place + 1}" if place else "next in line")
    if state.phase.item() == Phase.OVER:
        won = game_of(rules).win_shares(state.scores)[:, 0] > 0
        active = won[seat] if seat < rules.players else not won.any()
        notes += ["won"] * bool(active)
    hand = state.hands[seat]
    cards = _held(hand * shown) + [0] * len(_held(hand * ~shown))
    return Player(name, state.scores[seat].item(), card, waiting, notes, cards, bool(active))
