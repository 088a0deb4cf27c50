"""Where a shard's games come from: agents who play them now, or records."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from nimmt_agents.evaluation.entries import Entry, relayed
from nimmt_agents.evaluation.uncopyable import Seats, note_deals
from nimmt_agents.external.isolated import Hosts, Isolated
from nimmt_env import AgentError, Driver, Entrant, Record, Rules, Tables, View
from nimmt_env.plumbing import Array, seed_key


@dataclass(frozen=True)
class Step:
    slots: Array  # tables, players
    bullheads: Array  # tables, seats
    probs: Array | None = None  # tables, players, slots: NaN where the agent has no policy


@dataclass(frozen=True)
class Games:
    tables: Tables  # at their start, and numbered
    names: Array  # tables, players: of the agents, or None
    steps: Iterator[Step]  # each is made as it is asked for


Source = Callable[[range], AbstractContextManager[Games]]  # the games of these numbers


@contextmanager
def played(entries: Sequence[Entry], rules: Rules, seed: int, numbers: range) -> Iterator[Games]:
    """The agents sit in their order, and move on by a seat with each game.

    As in the arena, no instance holds two hands of a deal, unless it is stateless.
    """
    # Deals of their own, so that what learns from them is not then measured on them.
    tables = Tables.deal(len(numbers), _deals(seed), first=numbers.start, rules=rules)
    places = _places(entries, rules, numbers)
    slots = np.zeros(places.shape, np.int64)
    probs = np.full(tables.legal.shape, np.nan, np.float32)
    rng = np.random.default_rng([seed_key(seed, "data set's agents"), numbers.start])
    seated = np.array([entry.number for entry in entries])[places]
    earlier = np.tril(seated[:, :, None] == seated[:, None], -1).sum(axis=2)  # seats of its own
    earlier *= np.array([not entry.stateless for entry in entries])[places]
    instances, by_seat = np.unique(seated * rules.players + earlier, return_inverse=True)

    def act(player: Entrant | Isolated, view: View, rng: np.random.Generator) -> Array:
        where = view.table - numbers.start, view.seat.copy()
        if player.offers("policy"):  # first, since `act` moves a memory on
            probs[where] = player.ask("policy", view[:])
        slots[where] = actions = player.act(view, rng)
        if (never := probs[(*where, actions)] == 0).any():
            fault = "made a move to which its policy(view) gives no chance."
            raise AgentError.at(player.name, fault, view[:], int(never.argmax()))
        return actions

    note_deals(uncopyable_seats(entries, rules, seed, numbers))
    with ExitStack() as stack:

        def start(instance: int) -> Entrant:
            entry = next(each for each in entries if each.number == instance // rules.players)
            key = seed_key(seed, f"data set's agent {numbers.start} {instance}")
            player = entry.make(rules, stack, Hosts(), None, key)
            return relayed(player, partial(act, player))

        agents = [*map(start, instances.tolist())]
        driver = Driver(tables, agents, rng, by_seat.reshape(places.shape))
        steps = (Step(slots, driver.step().bullheads, probs) for _ in count())
        yield Games(tables, np.array([entry.name for entry in entries], object)[places], steps)


def uncopyable_seats(entries: Sequence[Entry], rules: Rules, seed: int, numbers: range) -> Seats:
    """Where the agents sit that cannot be copied."""
    for place, entry in enumerate(entries):
        if entry.uncopyable:
            games = np.nonzero(_places(entries, rules, numbers) == place)[0]
            yield entry.uncopyable, _deals(seed), numbers.start + games


def _deals(seed: int) -> int:
    return seed_key(seed, "data set")


def _places(entries: Sequence[Entry], rules: Rules, numbers: range) -> Array:
    return (np.arange(rules.players) + np.array(numbers)[:, None]) % len(entries)


def replayed(records: Sequence[Record], numbers: range) -> Games:
    tables, actions = Record.start_all(records)
    tables.numbers = np.array(numbers)
    unnamed = [None] * tables.rules.players
    names = np.array([each.names or unnamed for each in records], object)
    return Games(tables, names, (Step(slots, tables.step(slots)) for slots in actions))
