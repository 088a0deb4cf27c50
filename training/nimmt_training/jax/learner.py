"""The entity network in its league, with the tables shared out among all local devices.

An update is one compiled call. The host picks its table size and which frozen network plays.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as Spec

from nimmt_agents.neural.entity.agent import EntityAgent
from nimmt_agents.neural.stored import Stored
from nimmt_env import AgentError, Lineup
from nimmt_env.jax import make
from nimmt_env.plumbing import plural
from nimmt_training.arrays import Arrays
from nimmt_training.jax import checks, students
from nimmt_training.jax.games import FIXED, FROZEN, LEARNER, STYLES, Cast, Games, Hall
from nimmt_training.jax.ppo import DEVICES, Student, improve
from nimmt_training.league.members import League
from nimmt_training.league.recipe import NO_CHOICE, STATISTICS
from nimmt_training.league.styles import Style
from nimmt_training.runs.config import Config, seed_at

_STYLES = 2**14  # drawn once, and kept on the device


def _update(
    games: Games, hall: Hall, student: Student, cast: Cast, key: Array, pace: Array, steps: Array
) -> tuple[Hall, tuple[Student, Array, dict[str, Array], Array]]:
    """What each device does. The last result is the actor of an illegal move, or LEARNER."""
    playing, learning = jax.random.split(jax.random.fold_in(key, jax.lax.axis_index(DEVICES)))
    hall, samples = games.play(student.weights, hall, cast, playing)
    learnt = improve(student, samples, games.config, games.env.rules, pace, steps, learning)
    return hall, (*learnt, jax.lax.pmax((samples["actor"] * samples["illegal"]).max(), DEVICES))


class JaxLearner:
    def __init__(self, config: Config, steps: int) -> None:
        self.config, self.steps, self.statistics = config, steps, dict.fromkeys(STATISTICS, 0.0)
        self._rng, self._lineup = np.random.default_rng(seed_at(config, steps)), Lineup()
        self._mesh = Mesh(np.array(jax.local_devices()), (DEVICES,))
        self._sizes = config.table_sizes or (config.rules.players,)
        envs = [make(rules=config.rules, players=n, reward=config.reward) for n in self._sizes]
        checks.memory(config, jax.local_devices())
        self.league = league = League(config, self._lineup)
        fixed = [checks.traceable(each, envs[0]) for each in league.agents.values()]
        styles = Style.draw(_STYLES, self._rng)
        self._games = {
            e.rules.players: Games(config, e, league.chances, styles, fixed) for e in envs
        }
        self._student = students.fresh(config.width, self._rng)
        self._halls: dict[int, tuple[Hall, Callable[..., Any]]] = {}  # by table size

    @contextmanager
    def running(self, tell: Callable[[str], None]) -> Iterator[None]:
        began, kind = time.monotonic(), self._mesh.devices[0].device_kind
        tell(f"Compiling for {plural(self._mesh.size, f'{kind} device')}.")
        for players in self._games:
            self._hall(players)
        tell(f"That took {time.monotonic() - began:.0f} s, which is not counted as training.")
        yield

    def _hall(self, players: int) -> tuple[Hall, Callable[..., Any]]:
        """The tables of that size, and their compiled update."""
        if players not in self._halls:
            games, split, alike = self._games[players], Spec(DEVICES), Spec()
            tables = checks.tables(self.config, players, self._mesh.size)
            dealer = jax.jit(games.open, out_shardings=NamedSharding(self._mesh, split))
            hall = dealer(jax.random.split(self._key(), tables))
            update = jax.shard_map(
                partial(_update, games),
                mesh=self._mesh,
                in_specs=(split, *5 * [alike]),
                out_specs=(split, alike),
                check_vma=False,  # which would ask every opponent's code to know of the mesh
            )
            example = self._arguments(self._student, self._cast(), 1)
            self._halls[players] = hall, jax.jit(update).lower(hall, *example).compile()
        return self._halls[players]

    def update(self, pace: float) -> None:
        """One round at every table and its training, at `pace` times the rate and entropy bonus."""
        before = self.steps
        self._student, used, self.statistics = self._lesson(self._student, self._cast(), pace)
        self.steps += used
        if self.league.wants("snapshots", before, self.steps):
            self.league.admit("snapshots", self.agent())
        if self.league.wants("exploiters", before, self.steps):
            self.league.admit("exploiters", self._exploiter(pace))

    def _cast(self) -> Cast:
        """While a pool is empty, the learner stands in for it."""
        frozen: Any = self._student.weights
        playing = [self.league.names[index] for index in self.league.stand_ins(self._rng)]
        actors = {"styles": STYLES} | {name: n for n, name in enumerate(self.league.agents, FIXED)}
        for pool in self.league.pools:
            if pool in playing and (network := self.league.frozen(pool, self._rng)):
                actors[pool], frozen = FROZEN, network.weights
        return Cast([actors.get(name, LEARNER) for name in playing], frozen)

    def _exploiter(self, pace: float) -> Stored:
        """A copy of the learner, trained for a while against nothing but the learner."""
        target = self._student.weights
        rival, cast, steps = Student.of(target), Cast([FROZEN] * len(self.league.names), target), 0
        while steps < self.config.exploiter_steps:
            rival, used, _ = self._lesson(rival, cast, pace / 2)
            steps += used
        return _agent(rival.weights)

    def _lesson(
        self, student: Student, cast: Cast, pace: float
    ) -> tuple[Student, int, dict[str, float]]:
        hall, update = self._hall(players := int(self._rng.choice(self._sizes)))
        hall, (student, *report) = update(hall, *self._arguments(student, cast, pace))
        self._halls[players], (used, statistics, culprit) = (hall, update), jax.device_get(report)
        if culprit >= FIXED:
            name = list(self.league.agents)[culprit - FIXED]
            raise AgentError(f"Agent {name!r} chose an illegal action. nimmt arena shows where.")
        if not used:
            raise ValueError(NO_CHOICE)
        return student, int(used), {name: float(statistics[name]) for name in STATISTICS}

    def _arguments(self, student: Student, cast: Cast, pace: float) -> Any:
        numbers = np.float32(pace), np.float32(self.steps)
        given = student, cast._replace(actors=np.int32(cast.actors)), self._key(), *numbers
        return jax.device_put(given, NamedSharding(self._mesh, Spec()))

    def _key(self) -> Array:
        words: Any = self._rng.integers(2**32, size=2, dtype=np.uint32)
        return jax.random.wrap_key_data(words, impl="threefry2x32")

    def agent(self) -> Stored:
        return _agent(self._student.weights)

    def adopt(self, agent: Stored) -> None:
        self._student = Student.of(dict(agent.weights))

    def sb3_model(self) -> None:
        """That would take torch."""

    def state(self) -> Arrays:
        return students.arrays_of(self._student) | self.league.state()

    def restore(self, arrays: Arrays) -> None:
        self._student = students.restored(self._student, arrays)
        self.league.restore(arrays, _agent)

    def close(self) -> None:
        self._lineup.close()


def _agent(weights: Any) -> EntityAgent:
    return EntityAgent(jax.tree.map(np.array, weights), {"kind": "entity", "margins": True})
