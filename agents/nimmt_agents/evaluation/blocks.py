"""A block of games: the unit that is seeded, sent to a worker and saved."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from nimmt_agents.evaluation.entries import Entry
from nimmt_agents.evaluation.progress import share_done
from nimmt_agents.evaluation.supervisor import Conduct, Forfeits, Supervisor
from nimmt_agents.evaluation.uncopyable import Uncopyable
from nimmt_agents.external.isolated import Hosts
from nimmt_env import Driver, Entrant, Phase, Rules, Tables, record_games
from nimmt_env.plumbing import Array, OpenedFiles, seed_key, watch_files

BLOCK = 500  # deals in a block; changing it would change results
FIGURES = {"bullheads": "i4", "margin": "f8", "win_share": "f8", "faults": "i4", "rounds": "i4"}
ROW = [("deal", "i4"), ("seat", "i4"), *FIGURES.items()]
Tick = Callable[[float], object]  # hears roughly how much of a block is done


@dataclass(frozen=True)
class Played:
    seats: Array  # games, players: a record of FIGURES
    conduct: dict[int, Conduct]  # by the entry's number
    records: str
    hashes: Array  # games: alike for games that are. Empty where the deals tell them apart
    opened: OpenedFiles = field(default_factory=OpenedFiles)


@dataclass(frozen=True, eq=False)
class Block:
    """Without `seating`, the first entry goes round the table, and the others follow it.

    With `pools`, each seat after it has as many entries as probabilities, and draws one a game.
    A single pool makes one draw for them all.
    """

    match: int  # which of a run's series of blocks it belongs to
    entries: Sequence[Entry]  # by place
    rules: Rules
    seed: int
    first: int  # the number of its first game
    games: int
    seating: Array | None = None  # games, players: the place of each seat's entry
    stream: int = 0  # which of the seed's generators the first entry draws from
    pools: Sequence[Sequence[float]] = ()

    @property
    def rotates(self) -> bool:
        return self.entries[0].conditions.rotate

    @property
    def numbers(self) -> Array:
        return self.first + np.arange(self.games)

    @property
    def deals(self) -> Array:
        return self.numbers // self.rules.players if self.rotates else self.numbers

    @property
    def places(self) -> Array:
        if self.seating is not None:
            return self.seating.astype(int)
        players = self.rules.players
        turning = (np.arange(players) - self.numbers[:, None]) % players
        if not self.pools:
            return turning
        rng = np.random.default_rng(seed_key(self.seed, f"pools {self.first}"))
        drawn = np.zeros_like(turning)
        drawn[:, 1:].T[:] = [rng.choice(len(each), self.games, p=each) for each in self.pools]
        sizes = np.resize([*map(len, self.pools)], players - 2)
        return np.take_along_axis(np.cumsum([0, 1, *sizes]) + drawn, turning, axis=1)

    @property
    def seated(self) -> Array:
        """(games, players): the number of each seat's entry."""
        return np.array([entry.number for entry in self.entries])[self.places]

    def play(
        self, hosts: Hosts, retired: Collection[int], recording: bool, tick: Tick | None = None
    ) -> Played:
        deals, places = self.deals, self.places
        start = int(deals[0])
        tables = Tables.deal(deals[-1] + 1 - start, self.seed, first=start, rules=self.rules)
        tables = tables[deals - start]
        tables.numbers = self.numbers
        drafted = (tables.phase == Phase.DRAFT).all()
        texts: dict[int, str] = {}
        if recording:
            names = [entry.name for entry in self.entries]
            record_games(tables, texts.__setitem__, lambda t: [names[i] for i in places[t]])
        seats = np.zeros(places.shape, list(FIGURES.items()))
        conduct = {e.number: Conduct(retired=e.number in retired) for e in self.entries}
        rng = np.random.default_rng([seed_key(self.seed, "arena"), start])
        with watch_files() as opened, ExitStack() as stack:
            agents, by_seat = self._seat(stack, hosts, conduct, seats["faults"])
            driver = Driver(tables, agents, rng, by_seat)
            while tick and not (done := tables.done).all():
                driver.step(idle=done)
                tick(share_done(tables))
            driver.run()
        hosts.trim(len(self.entries))
        seats["bullheads"] = tables.scores[:, : self.rules.players]
        seats["margin"], seats["win_share"] = tables.margins, tables.win_shares
        seats["rounds"] = tables.round[:, None] + 1
        unmoved = seats["faults"] >= seats["rounds"] * self.rules.hand_size
        for number, each in conduct.items():
            if (own := self.seated == number).any():
                each.retired |= bool(unmoved[own].all())
        hashes = _hashes(tables, self.seated) if drafted else np.zeros(0, np.uint64)
        records = [(deals[table], texts[table]) for table in sorted(texts)]
        if len(set(records)) == len({deal for deal, _ in records}):  # the rotations changed nothing
            records = list(dict.fromkeys(records))
        return Played(seats, conduct, "".join(text for _, text in records), hashes, opened)

    def uncopyable_seats(self) -> Iterator[tuple[Uncopyable, int, Array]]:
        """For each place of an agent that plays itself: the agent, the seed and its deals."""
        for place, entry in enumerate(self.entries):
            if entry.uncopyable:
                yield entry.uncopyable, self.seed, self.deals[(self.places == place).any(axis=1)]

    def rows(self, played: Played, chosen: Array) -> Array:
        """The `chosen` seats of (games, players), each with its deal and its seat's number."""
        games, seats = np.nonzero(chosen)
        rows = np.empty(len(games), ROW)
        rows["deal"], rows["seat"] = self.deals[games], seats
        for name in FIGURES:
            rows[name] = played.seats[name][games, seats]
        return rows

    def _seat(
        self, stack: ExitStack, hosts: Hosts, conduct: dict[int, Conduct], faults: Array
    ) -> tuple[list[Any], Array]:
        """The Driver's agents, and the index of the one at each seat.

        Unless an entry is stateless, each is a new instance that holds one hand of each deal.
        """
        turns = self.rules.players if self.rotates else 1
        forfeits = None
        if self.entries[0].conditions.forfeits:
            rng = np.random.default_rng(seed_key(self.seed, f"forfeits {self.first}"))
            forfeits = Forfeits(faults, self.first, rng)
        singles: dict[int, Any] = {}

        def start(place: int, own: ExitStack, restarts: int) -> Any:
            entry, stream = self.entries[place], self.stream * (place == 0)
            key = seed_key(self.seed, f"agent {stream} {self.first} {place} {restarts}")
            make = partial(entry.make, self.rules, hosts=hosts, reuse=(self.match, place), key=key)
            if entry.single and entry.number not in singles:
                singles[entry.number] = make(lasting)
            player = singles[entry.number] if entry.single else make(own)
            return player, None if self.rotates else np.random.default_rng(key)

        lasting = stack.enter_context(ExitStack())
        agents: dict[tuple[int, int], Any] = {}
        keys = []
        for place, entry in enumerate(self.entries):
            batched = self.rotates and entry.stateless
            for turn in range(turns):
                keys.append(key := (entry.number, -1) if batched else (place, turn))
                if key in agents:
                    continue
                if batched and not forfeits:
                    agents[key] = start(place, stack, 0)[0]
                else:
                    supervisor = Supervisor(partial(start, place), conduct[entry.number], forfeits)
                    stack.enter_context(closing(supervisor)).ready()
                    agents[key] = Entrant(entry.name, supervisor)
        return [agents[key] for key in keys], self.places * turns + self.numbers[:, None] % turns


def _hashes(tables: Tables, seated: Array) -> Array:
    """Of who sat where, the scores, and the cards of the last round."""
    played = tables.view(0).history.played.reshape(len(tables), -1)
    facts = np.hstack([seated, tables.scores, played]).astype(np.uint64)
    return facts @ np.random.default_rng(0).integers(2**64, size=facts.shape[1], dtype=np.uint64)
