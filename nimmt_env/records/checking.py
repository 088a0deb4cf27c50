"""Checking a game line by line, at a table of an engine, which alone knows the rules."""

import json
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from nimmt_env.engine.core import Engine
from nimmt_env.engine.naming import loaded_class, named_all
from nimmt_env.engine.rules import Rules, moves_of
from nimmt_env.engine.state import Phase, State
from nimmt_env.play.moves import choices
from nimmt_env.plumbing import require_version, unknown, whole
from nimmt_env.records.lines import MAX_RECORD, VERSION, Entry
from nimmt_env.records.record import Record

_HEADER = f'{{"nimmt": {VERSION}, "rules": {{"players": 4}}}}'
_NO_HEADER = f"A game must begin with a line such as {_HEADER}."
RulesReader = Callable[[str], Rules]  # from their JSON


class Header(NamedTuple):
    rules: Rules
    names: list[str] | None
    line: int


def read_header(entry: Entry, line: int, read_rules: RulesReader) -> Header:
    if "nimmt" not in entry:
        raise ValueError(_NO_HEADER)
    require_version("This record", whole('The version in "nimmt"', entry["nimmt"], 1), VERSION)
    _only(entry, ("nimmt", "rules", "names"))
    if not isinstance(entry.get("rules"), dict):
        raise ValueError(f"The first line must give the rules, as in {_HEADER}.")
    rules, names = read_rules(json.dumps(entry["rules"])), entry.get("names")
    if names is not None and not _is_list(names, str, rules.players):
        raise ValueError(f'"names" must list {rules.players} strings, one per player.')
    return Header(rules, names, line)


def rules_reader(variant: Any) -> RulesReader:
    """For one file, since a name may stand for another house rule by the time of the next."""
    given = named_all(variant)

    @lru_cache(64)  # its games mostly share their rules, and one object is quicker to look up
    def read(fields: str) -> Rules:
        rules = Rules.from_dict(json.loads(fields), given)
        loaded_class(rules.variant)
        return rules

    return read


class Game:
    """A record as far as it has been read. A line that cannot come next raises."""

    def __init__(self, header: Header, engine: Engine, table: int) -> None:
        self.record: Record | None = None  # once its last line has been read
        self._header, self._engine, self._table = header, engine, table
        self._rules, self._game = engine.rules, engine.game
        self._state, self._size = engine.state.part(table, table + 1), 0
        self._ways = _other_ways(engine.rules)
        self._deals: list[Entry] = []
        self._actions: list[list[int]] = []
        self._chosen: dict[int, int] = {}  # by seat: the slots of a step that takes several lines

    def cut_short(self) -> str:
        return (
            f"The game that begins on line {self._header.line} is cut short. "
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
        if self._is_turn():
            return f'the cards of turn {state.turn.item() + 1}, as in {{"play": [...]}}'
        seat = self._chooser()
        kinds, values = zip(*choices(state, seat), strict=True)
        example = json.dumps({"seat": seat, kinds[0]: values[0]})
        return f"a choice by seat {seat} among {json.dumps(values)}, as in {example}"

    def _is_turn(self) -> bool:
        """Everyone is to play, and no line has told of that yet."""
        state = self._state
        return state.phase.item() == Phase.PLAY and not self._chosen and bool(state.deciding.all())

    def _chooser(self) -> int:
        """The first deciding seat whose move is yet to be read."""
        deciding = np.flatnonzero(self._state.deciding).tolist()
        return int(deciding[len(self._chosen)])

    def follow(self, entry: Entry, size: int) -> list[int] | None:
        """Take in the next line. If it completes a step, these are the actions to step by."""
        if self.record:
            raise ValueError(_NO_HEADER)
        self._size += size
        if self._size > MAX_RECORD:
            raise ValueError(f"The game has over {MAX_RECORD:,} characters. Split it by rounds.")
        phase = self._state.phase.item()
        if len(self._deals) == self._state.round.item():
            self._deal(entry)
        elif phase == Phase.OVER:
            self.record = self._finish(entry)
        elif slots := (self._play if "play" in entry and self._is_turn() else self._choose)(entry):
            self._actions.append(slots)
            return slots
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
        deal = self._engine.parse(entry, self._table)
        if self._deals and not self._is_fresh(deal, entry):
            raise ValueError(
                "Only a game's first round may start from a position. Deal this one afresh, "
                f"without scores, in the manner of {json.dumps(self._engine_deal())}."
            )
        deal.scores += self._state.scores
        self._engine.arrange(deal, np.array([self._table]))
        self._deals.append(entry)

    def _engine_deal(self) -> Entry:
        """The round that the engine dealt by itself when the last one ended."""
        dealt = self._engine.position(self._table)
        return {key: value for key, value in dealt.items() if key != "scores"}

    def _is_fresh(self, deal: State, entry: Entry) -> bool:
        """Is `deal` like the engine's own, but for the cards, with any marker where it starts?"""
        unmarked: Entry = {key: entry[key] for key in self._game.deal_example if key in entry}
        plain = self._engine.parse(unmarked, self._table)
        fields = "phase", "turn", "lengths", *deal.lasting
        return (
            "scores" not in entry
            and np.array_equal(deal.data, plain.data)
            and all(np.array_equal(getattr(deal, f), getattr(self._state, f)) for f in fields)
        )

    def _play(self, entry: Entry) -> list[int]:
        ways = self._ways
        _only(entry, ("play", *ways))
        cards, players = entry["play"], self._rules.players
        if not _is_list(cards, int, players):
            raise ValueError(f'"play" must list {players} card numbers, by seat, not {cards!r}.')
        slots = []
        for seat, hand in enumerate(self._state.hands[:players, :, 0].tolist()):
            if not (card := cards[seat]) or card not in hand:
                held = [*filter(None, hand)]
                raise ValueError(f"Seat {seat} does not hold card {card}. Play one of {held}.")
            slots.append(hand.index(card))
        for way in ways:
            seats = entry.get(way, [])
            if not _is_list(seats, int) or not all(0 <= seat < players for seat in seats):
                raise ValueError(f'"{way}" must list seats from 0 to {players - 1}, not {seats!r}.')
            for seat in seats:
                slots[seat] = choices(self._state, seat).get((way, cards[seat]), -1)
                if slots[seat] < 0:
                    reason = self._game.condition or "the rules forbid it here"
                    raise ValueError(
                        f"Seat {seat} cannot {way} {cards[seat]}: {reason}. "
                        f'Take the seat out of "{way}".'
                    )
        for seat in range(players) if self._rules.is_house_rule else ():  # it may forbid a card
            if slots[seat] not in choices(self._state, seat).values():
                raise ValueError(f"Seat {seat} may not play card {cards[seat]} under these rules.")
        return slots

    def _choose(self, entry: Entry) -> list[int] | None:
        """The actions, once every deciding seat has had its line."""
        seat = self._chooser()
        for (kind, value), slot in choices(self._state, seat).items():
            if entry == {"seat": seat, kind: value} and bool not in map(type, entry.values()):
                self._chosen[seat] = slot
                break
        else:
            raise self._unexpected(entry)
        if len(self._chosen) < np.count_nonzero(self._state.deciding):
            return None
        return [self._chosen.pop(each, self._game.wait) for each in range(self._rules.players)]

    def _finish(self, entry: Entry) -> Record:
        scores = self._state.scores[:, 0].tolist()
        if entry != {"final": scores}:
            raise self._unexpected(entry)
        rules, names, line = self._header
        return Record(rules, names, scores, line, self._deals, np.array(self._actions))


@cache
def _other_ways(rules: Rules) -> list[str]:
    """The kinds of move, besides "card", that play a card from the hand."""
    return [kind for kind, values in moves_of(rules).items() if values is None][1:]


def _only(entry: Entry, keys: Sequence[str]) -> None:
    for key in entry:
        if key not in keys:
            raise ValueError(unknown("key", key, keys))


def _is_list(value: object, kind: type, length: int | None = None) -> bool:
    """By exact type, since JSON's true is an int to Python."""
    if not isinstance(value, list) or length not in (None, len(value)):
        return False
    return set(map(type, value)) <= {kind}
