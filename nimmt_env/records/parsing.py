"""Reading records back. Each is checked by playing it on an engine, which alone knows the rules."""

import json
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nimmt_env.backends import make_engine
from nimmt_env.engine.rules import Rules, moves_of
from nimmt_env.engine.state import Phase, State
from nimmt_env.play.moves import choices
from nimmt_env.play.tables import Tables
from nimmt_env.plumbing import Array, one_of, revised, whole
from nimmt_env.records import lines
from nimmt_env.records.lines import MAX_RECORD, VERSION, Entry, RecordError, Source

_HEADER = f'{{"nimmt": {VERSION}, "rules": {{"players": 4}}}}'


@dataclass(frozen=True, eq=False)
class Record:
    """One whole game that keeps to the rules."""

    rules: Rules
    names: list[str] | None  # by seat
    scores: list[int]  # at the end, by seat
    line: int  # where it begins in its file
    deals: list[dict[str, Any]] = field(repr=False)  # by round, as `reset` takes them
    actions: Array = field(repr=False)  # steps, players: in the slot encoding

    def start(self) -> Tables:
        """A lone table at the start of this game. It deals the recorded rounds as it is stepped."""
        engine = make_engine(self.rules, 1, "numpy")
        engine.script = self.deals
        engine.new_game(start=engine.parse(self.deals[0]))
        return Tables(engine)


def read_records(path: Source, *, skip_bad: bool = False) -> Iterator[Record]:
    """The games in a file, one at a time.

    A bad game raises RecordError when it is reached. With `skip_bad` it is a warning instead.
    """
    game, number, skipping = None, 0, False

    def refuse(fault: object) -> None:
        error = RecordError(path, number, str(fault))
        if not skip_bad:
            raise error from None
        if not skipping:
            warnings.warn(f"Skipped a game. {error}", stacklevel=3)

    for number, text in lines.numbered_lines(path):
        record = None
        try:
            entry = lines.parse(text)
            if "nimmt" in entry:
                if game:
                    refuse(game.cut_short())
                skipping = False
                game = _Game(entry, number)
            elif game:
                record = game.follow(entry, len(text))
            else:
                raise ValueError(f"A game must begin with a line such as {_HEADER}.")
        except RecordError:
            raise
        except (ValueError, TypeError) as fault:
            refuse(fault)
            game, skipping = None, True
        if record:
            game = None
            yield record
    if game:
        refuse(game.cut_short())


class _Game:
    """A record as far as it has been read. A line that cannot come next raises."""

    def __init__(self, header: Entry, line: int) -> None:
        if whole('The version in "nimmt"', header["nimmt"], 1) > VERSION:
            raise ValueError(
                f"This record has version {header['nimmt']}, but this nimmt-env reads only up to "
                f"{VERSION}. Upgrade nimmt-env."
            )
        _only(header, ("nimmt", "rules", "names"))
        if not isinstance(header.get("rules"), dict):
            raise ValueError(f"The first line must give the rules, as in {_HEADER}.")
        self._rules = revised(Rules, None, header["rules"])
        self._names = names = header.get("names")
        if names is not None and not _is_list(names, str, self._rules.players):
            raise ValueError(f'"names" must list {self._rules.players} strings, one per player.')
        self._engine = make_engine(self._rules, 1, "numpy")
        self._game = self._engine.game
        self._state, self._line, self._size = self._engine.state, line, 0
        self._deals: list[Entry] = []
        self._actions: list[list[int]] = []

    def cut_short(self) -> str:
        return (
            f"The game that begins on line {self._line} is cut short. "
            f"Remove it, or go on with {self._next()}."
        )

    def _next(self) -> str:
        """What must come next, in words."""
        state = self._state
        if len(self._deals) == state.round.item():
            shape = ", ".join(f'"{key}": {shown}' for key, shown in self._game.deal_example.items())
            return f"the deal of round {len(self._deals) + 1}, as in {{{shape}}}"
        if state.phase.item() == Phase.OVER:
            return f'the final scores, {{"final": {state.scores[:, 0].tolist()}}}'
        if state.phase.item() == Phase.PLAY:
            return f'the cards of turn {state.turn.item() + 1}, as in {{"play": [...]}}'
        seat = int(state.deciding.argmax())
        kinds, values = zip(*choices(state, seat), strict=True)
        example = json.dumps({"seat": seat, kinds[0]: values[0]})
        return f"a choice by seat {seat} among {json.dumps(values)}, as in {example}"

    def follow(self, entry: Entry, size: int) -> Record | None:
        """Take in the next line. Returns the Record if that was its last."""
        self._size += size
        if self._size > MAX_RECORD:
            raise ValueError(f"The game has over {MAX_RECORD:,} characters. Split it by rounds.")
        phase = self._state.phase.item()
        if len(self._deals) == self._state.round.item():
            self._deal(entry)
        elif phase == Phase.OVER:
            return self._finish(entry)
        else:
            self._actions.append(self._play(entry) if phase == Phase.PLAY else self._choose(entry))
            self._engine.step(np.array(self._actions[-1:]))
        return None

    def _unexpected(self, entry: Entry) -> ValueError:
        return ValueError(
            f"{json.dumps(entry)} cannot come here. The rules ask for {self._next()}."
        )

    def _deal(self, entry: Entry) -> None:
        keys = self._game.position_keys
        if not entry.keys() & keys:
            raise self._unexpected(entry)
        _only(entry, keys)
        deal = self._engine.parse(entry)
        if self._deals and not self._is_fresh(deal, entry):
            raise ValueError(
                "Only a game's first round may start from a position. Deal this one afresh, "
                f"without scores, in the manner of {json.dumps(self._engine_deal())}."
            )
        deal.scores += self._state.scores
        self._engine.arrange(deal, np.ones(1, bool))
        self._deals.append(entry)

    def _engine_deal(self) -> Entry:
        """The round that the engine dealt by itself when the last one ended."""
        return {key: value for key, value in self._engine.position(0).items() if key != "scores"}

    def _is_fresh(self, deal: State, entry: Entry) -> bool:
        """Is `deal` like the engine's own, but for the cards, with any marker where it starts?"""
        unmarked: Entry = {key: entry[key] for key in self._game.deal_example if key in entry}
        plain, fields = self._engine.parse(unmarked), ("phase", "turn", "lengths", *deal.lasting)
        return (
            "scores" not in entry
            and np.array_equal(deal.data, plain.data)
            and all(np.array_equal(getattr(deal, f), getattr(self._state, f)) for f in fields)
        )

    def _play(self, entry: Entry) -> list[int]:
        if "play" not in entry:
            raise self._unexpected(entry)
        ways = [kind for kind, values in moves_of(self._rules).items() if values is None][1:]
        _only(entry, ("play", *ways))
        cards, players = entry["play"], self._rules.players
        if not _is_list(cards, int, players):
            raise ValueError(f'"play" must list {players} card numbers, by seat, not {cards!r}.')
        slots = []
        for seat, card in enumerate(cards):
            hand = [held for held in self._state.hands[seat, :, 0].tolist() if held]
            if card not in hand:
                raise ValueError(f"Seat {seat} does not hold card {card}. Play one of {hand}.")
            slots.append(hand.index(card))
        for way in ways:
            seats = entry.get(way, [])
            if not _is_list(seats, int) or not all(0 <= seat < players for seat in seats):
                raise ValueError(f'"{way}" must list seats from 0 to {players - 1}, not {seats!r}.')
            for seat in seats:
                slots[seat] = choices(self._state, seat).get((way, cards[seat]), -1)
                if slots[seat] < 0:
                    raise ValueError(
                        f"Seat {seat} cannot {way} {cards[seat]}: {self._game.condition}. "
                        f'Take the seat out of "{way}".'
                    )
        return slots

    def _choose(self, entry: Entry) -> list[int]:
        seat, slots = int(self._state.deciding.argmax()), [self._game.wait]
        for (kind, value), slot in choices(self._state, seat).items():
            if entry == {"seat": seat, kind: value} and bool not in map(type, entry.values()):
                return slots * seat + [slot] + slots * (self._rules.players - seat - 1)
        raise self._unexpected(entry)

    def _finish(self, entry: Entry) -> Record:
        scores = self._state.scores[:, 0].tolist()
        if entry != {"final": scores}:
            raise self._unexpected(entry)
        actions = np.array(self._actions)
        return Record(self._rules, self._names, scores, self._line, self._deals, actions)


def _only(entry: Entry, keys: Iterable[str]) -> None:
    for key in entry:
        one_of("key", key, keys)


def _is_list(value: object, kind: type, length: int | None = None) -> bool:
    """By exact type, since JSON's true is an int to Python."""
    if not isinstance(value, list) or length not in (None, len(value)):
        return False
    return all(type(item) is kind for item in value)
