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

from nimmt_agents import Styles
from nimmt_agents.networks import EntityAgent, Stored
from nimmt_env import AgentError
from nimmt_env.jax import make
from nimmt_env.plumbing import plural
from nimmt_training import recipe
from nimmt_training.arrays import Arrays
from nimmt_training.jax import checks
from nimmt_training.jax.ppo import DEVICES, ppo_update
from nimmt_training.jax.rollout import FIXED, FROZEN, LEARNER, STYLES, Actors, Collector, Seated
from nimmt_training.jax.train_state import TrainState
from nimmt_training.league import League
from nimmt_training.user_code import NotFinite


def _update(
    collector: Collector, seated: Seated, state: TrainState, actors: Actors, key: Array, now: Array
) -> tuple[Seated, tuple[TrainState, Array, dict[str, Array], Array]]:
    """What each device does. The last result is the actor of an illegal move, or LEARNER."""
    playing, learning = jax.random.split(jax.random.fold_in(key, jax.lax.axis_index(DEVICES)))
    seated, samples = collector.play(state.weights, seated, actors, playing)
    learnt = ppo_update(state, samples, collector.config, collector.env.rules, now, learning)
    return seated, (*learnt, jax.lax.pmax((samples["actor"] * samples["illegal"]).max(), DEVICES))


class JaxLearner:
    model = None
    _state: TrainState

    def __init__(self, config: Any, league: League, seed: int) -> None:
        self._config, self._league, self._rng = config, league, np.random.default_rng(seed)
        self._mesh = Mesh(np.array(jax.local_devices()), (DEVICES,))
        self._sizes = config.table_sizes or (config.rules.players,)
        envs = [make(rules=config.rules, players=n, reward=config.reward) for n in self._sizes]
        checks.memory(config, envs, jax.local_devices())
        self._fixed = [name for name in league.agents if name != "styles"]
        fixed = [checks.traceable(league.agents[name], envs[0]) for name in self._fixed]
        members = league.probs, Styles.family(), Styles().alike, fixed, league.by_seat
        self._collectors = {env.rules.players: Collector(config, env, *members) for env in envs}
        self._compiled: dict[int, tuple[Seated, Callable[..., Any]]] = {}  # by table size
        self.reset(recipe.initial_weights(EntityAgent, config.width, self._rng))

    @contextmanager
    def running(self, tell: Callable[[str], None]) -> Iterator[None]:
        began, kind = time.monotonic(), self._mesh.devices[0].device_kind
        tell(f"Compiling for {plural(self._mesh.size, f'{kind} device')}.")
        for players in self._collectors:
            self._compile(players)
        tell(f"That took {time.monotonic() - began:.0f} s, which is not counted as training.")
        yield

    def _compile(self, players: int) -> tuple[Seated, Callable[..., Any]]:
        """The tables of that size, and their update."""
        if players not in self._compiled:
            collector, split, alike = self._collectors[players], Spec(DEVICES), Spec()
            tables = checks.tables(self._config, players, self._mesh.size)
            dealer = jax.jit(collector.open, out_shardings=NamedSharding(self._mesh, split))
            seated = dealer(jax.random.split(self._key(), tables))
            update = jax.shard_map(
                partial(_update, collector),
                mesh=self._mesh,
                in_specs=(split, *4 * [alike]),
                out_specs=(split, alike),
                check_vma=False,  # which would ask every opponent's code to know of the mesh
            )
            example = self._arguments(self._config, 0)
            self._compiled[players] = seated, jax.jit(update).lower(seated, *example).compile()
        return self._compiled[players]

    def update(self, config: Any, steps: int) -> tuple[int, dict[str, float]]:
        """One round at every table of one size, and its training."""
        seated, update = self._compile(players := int(self._rng.choice(self._sizes)))
        seated, (state, *report) = update(seated, *self._arguments(config, steps))
        self._compiled[players], (used, metrics, culprit) = (seated, update), jax.device_get(report)
        if culprit >= FIXED:
            name = self._fixed[culprit - FIXED]
            raise AgentError(f"Agent {name!r} chose an illegal action. nimmt arena shows where.")
        if not used:
            raise ValueError(recipe.NO_CHOICE)
        if not self.agent(state.weights).finite:
            raise NotFinite("The weights became NaN or infinite.")
        self._state = state
        return int(used), {f"train/{name}": float(each) for name, each in metrics.items()}

    def _actors(self) -> Actors:
        """While a pool is empty, the learner stands in for it."""
        league, frozen = self._league, self._state.weights
        if league.target:
            return Actors(np.full(len(league.names), FROZEN, np.int32), league.target.weights)
        playing = [league.names[index] for index in league.substitutes(self._rng)]
        numbers = {"styles": STYLES} | {name: n for n, name in enumerate(self._fixed, FIXED)}
        for pool in league.pools:
            if pool in playing and (network := league.sample(pool, self._rng)):
                numbers[pool], frozen = FROZEN, network.weights
        return Actors(np.array([numbers.get(name, LEARNER) for name in playing], np.int32), frozen)

    def _arguments(self, config: Any, steps: int) -> Any:
        now = np.array([config.learning_rate, config.entropy, steps], np.float32)
        given = self._state, self._actors(), self._key(), now
        return jax.device_put(given, NamedSharding(self._mesh, Spec()))

    def _key(self) -> Array:
        words: Any = self._rng.integers(2**32, size=2, dtype=np.uint32)
        return jax.random.wrap_key_data(words, impl="threefry2x32")

    def agent(self, weights: Arrays | None = None) -> Stored:
        copies = jax.tree.map(np.array, weights or self._state.weights)
        return EntityAgent(copies, {"kind": "entity", "margins": True})

    def reset(self, weights: Arrays | None = None) -> None:
        self._state = TrainState.of(dict(weights or self._state.weights))

    def state(self) -> Arrays:
        return self._state.arrays()

    def restore(self, arrays: Arrays) -> None:
        self._state = self._state.restored(arrays)

    def close(self) -> None:
        """It holds nothing outside this process."""
