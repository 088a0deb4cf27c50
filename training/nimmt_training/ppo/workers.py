"""Collectors in processes of their own, which play the next rollout while the learner trains."""

from concurrent.futures import BrokenExecutor, wait
from contextlib import suppress
from typing import Any

import numpy as np

from nimmt_agents.experiments import local_pool
from nimmt_env.plumbing import pack, unpack
from nimmt_training.arrays import Arrays
from nimmt_training.config import Config
from nimmt_training.league import League, specs_of
from nimmt_training.ppo.batch import Batch
from nimmt_training.ppo.policy import Policy
from nimmt_training.ppo.rollout import Collector, Samples, by_variant
from nimmt_training.ppo.tensors import arrays_of, seeded

_NICENESS = 5  # they give way to the learner, or they would run out of games before it is done
_CLOSING = 10  # seconds for them to finish a rollout, and to close their agents
# Have glibc keep freed memory, which is slow to get back, and loky not take that for a leak.
_KEEP_MEMORY = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e11",
}


def worker_count(config: Config) -> int:
    """No other process can load an agent from the running script."""
    in_script = any(spec.startswith("__main__:") for spec in specs_of(config))
    return 0 if in_script or config.threads == 1 else config.threads


class RolloutWorkers:
    """Each keeps its games and its agents, so that a seed fixes the run."""

    def __init__(self, policy: Policy, league: League, seed: int) -> None:
        self._policy, self._league, self._rng = policy, league, np.random.default_rng([seed, 1])
        self._pools: list[Any] = []
        self._ahead: list[Any] = []
        self.episodes = np.zeros((0, 2))

    def batches(self, taught: bool) -> list[Batch]:
        """They were played by the weights of one update ago."""
        try:
            due = self._ahead or self._submit(taught, restart=True)
            self._ahead = self._submit(taught, restart=False)
            parts, episodes = zip(*(each.result() for each in due), strict=True)
        except BrokenExecutor as error:
            raise ChildProcessError(
                "A rollout worker died. An agent may have crashed it, or memory ran out. Resume "
                "the run, with threads=1 to see the cause."
            ) from error
        self.episodes = np.concatenate(episodes)
        return by_variant([each for part in parts for each in part], self._policy)

    def _submit(self, taught: bool, restart: bool) -> list[Any]:
        policy, league, rng = self._policy, self._league, self._rng
        if not self._pools:
            self._start()
        weights, futures = arrays_of(policy.model.state_dict()), []
        for pool in self._pools:
            chosen = {name: league.sample(name, rng) for name in league.pools}
            chosen["target"] = league.target
            frozen = {name: each.weights for name, each in chosen.items() if each}
            futures.append(pool.submit(_play, weights, frozen, taught, restart))
        return futures

    def _start(self) -> None:
        policy, count = self._policy, self._policy.config.threads
        try:
            packed = pack(policy.config.to_dict() | policy.config.agent_code | {"device": "cpu"})
        except Exception as error:  # whatever the code's own pickling raises
            raise ValueError(
                f"{policy.name} cannot be sent to a rollout worker ({error}). Set threads=1."
            ) from error
        self._pools = [local_pool(1, _NICENESS, **_KEEP_MEMORY) for _ in range(count)]
        seeds = self._rng.integers(2**63, size=count).tolist()
        pairs = zip(self._pools, seeds, strict=True)
        for future in [pool.submit(_begin, packed, seed, 1 / count) for pool, seed in pairs]:
            future.result()

    def restart(self) -> None:
        self._ahead = []

    def close(self) -> None:
        with suppress(BrokenExecutor):
            wait([pool.submit(_close) for pool in self._pools], _CLOSING)
        for pool in self._pools:
            pool.shutdown(kill_workers=True)


_worker: dict[str, Any] = {}  # in a worker's process


def _begin(packed: bytes, seed: int, share: float) -> None:
    config = Config.from_dict(unpack(packed))
    _worker.update(policy=Policy(config), league=League(config))
    _worker.update(rng=np.random.default_rng([seed, 1]))
    _worker["collector"] = Collector(_worker["policy"], _worker["league"], seed, share)


def _play(
    weights: Arrays, frozen: dict[str, Arrays], taught: bool, restart: bool
) -> tuple[list[tuple[str, Samples]], Any]:
    policy, league, collector = _worker["policy"], _worker["league"], _worker["collector"]
    policy.load(weights)
    agents = {name: policy.agent(each) for name, each in frozen.items()}
    league.target = agents.get("target")
    league.pools = {name: [agents[name]] if name in agents else [] for name in league.pools}
    if restart:
        collector.restart()
    with seeded(int(_worker["rng"].integers(2**63)), policy.device):
        return collector.samples(taught), collector.episodes


def _close() -> None:
    _worker["league"].close()
