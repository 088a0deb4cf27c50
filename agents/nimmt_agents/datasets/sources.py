"""Where a shard's games come from: agents who play them now, or records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nimmt_env import AgentError, Driver, Entrant, Record, Rules, Tables, View
from nimmt_env.plumbing import Array, seed_key


@dataclass(frozen=True)
class Step:
    slots: Array  # tables, players
    bullheads: Array  # tables, seats
    chances: Array | None = None  # tables, players, slots: NaN where the agent has no policy


@dataclass(frozen=True)
class Games:
    tables: Tables  # at their start, and numbered
    names: Array  # tables, players: of the agents, or None
    steps: Iterator[Step]  # each is made as it is asked for


def played(entrants: Sequence[Entrant], rules: Rules, seed: int, numbers: range) -> Games:
    """The agents sit in their order, and move on by a seat with each game."""
    # Deals of their own, so that what learns from them is not then measured on them.
    tables = Tables.deal(len(numbers), seed_key(seed, "data set"), first=numbers.start, rules=rules)
    places = (np.arange(rules.players) + tables.numbers[:, None]) % len(entrants)
    slots = np.zeros(places.shape, np.int64)
    chances = np.full(tables.legal.shape, np.nan, np.float32)
    watched = {id(each): _Watched(each, numbers.start, slots, chances) for each in entrants}
    rng = np.random.default_rng([seed_key(seed, "data set's agents"), numbers.start])
    driver = Driver(tables, [watched[id(each)] for each in entrants], rng, places)

    def steps() -> Iterator[Step]:
        while True:
            yield Step(slots, driver.step().bullheads, chances)

    return Games(tables, np.array([each.name for each in entrants], object)[places], steps())


class _Watched:
    """An agent whose moves and chances are written down."""

    def __init__(self, entrant: Entrant, first: int, slots: Array, chances: Array) -> None:
        self._entrant, self._first, self._slots, self._chances = entrant, first, slots, chances

    def act(self, view: View, rng: np.random.Generator) -> Array:
        where = view.table - self._first, view.seat.copy()
        if self._entrant.offers("policy"):  # first, since `act` moves a memory on
            self._chances[where] = self._entrant.ask("policy", view[:])
        self._slots[where] = slots = self._entrant.act(view, rng)
        if (never := self._chances[(*where, slots)] == 0).any():
            fault = "made a move to which its policy(view) gives no chance."
            raise AgentError.at(self._entrant.name, fault, view[:], int(never.argmax()))
        return slots

    def observe(self, view: View) -> None:
        self._entrant.ask("observe", view)


def replayed(records: Sequence[Record], numbers: range) -> Games:
    tables, actions = Record.start_all(records)
    tables.numbers = np.array(numbers)
    unnamed = [None] * tables.rules.players
    names = np.array([each.names or unnamed for each in records], object)
    return Games(tables, names, (Step(slots, tables.step(slots)) for slots in actions))
