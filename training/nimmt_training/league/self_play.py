"""MaskablePPO whose rollouts are whole games at the league's tables, from many seats at once."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer

from nimmt_agents.neural.reading import Reading
from nimmt_env import Driver, Outcome, Phase, Rules, Tables, View
from nimmt_env.plumbing import Array
from nimmt_training.league.members import LEARNER, League
from nimmt_training.runs.config import Config

Samples = dict[str, Array]  # by the name of the rollout buffer's field


def _scaled(numbers: torch.Tensor) -> torch.Tensor:
    return numbers.float().mul_(torch.as_tensor(Reading().scales(Rules())[1]))


class _ByteBuffer(MaskableRolloutBuffer):
    """Holds observations as the encoder's unscaled bytes, which is a quarter of the memory."""

    def _get_samples(self, *args: Any, **keywords: Any) -> Any:
        samples = super()._get_samples(*args, **keywords)
        return samples._replace(observations=_scaled(samples.observations))


class _Learner:
    """The model in its seats. It keeps the samples of its latest choices, and whose they are."""

    def __init__(self, choose: Callable[[View], Samples]) -> None:
        self._choose = choose
        self.who: tuple[Array, ...] = ()
        self.samples: Samples = {}

    def act(self, view: View, rng: np.random.Generator) -> Array:
        actions = np.zeros(len(view), np.int64)
        real = (view.phase != Phase.PLAY) | (view.turn < view.rules.hand_size - 1)
        if real.any():
            view = view if real.all() else view[real]
            self.who, self.samples = (view.table, view.seat), self._choose(view)
            actions[real] = self.samples["actions"][:, 0]
        return actions


class LeaguePPO(MaskablePPO):
    """Only the collecting differs from MaskablePPO. A VecEnv would need a step from every seat
    each time, and a third of those are waits or forced moves; here only real choices are kept.
    """

    config: Config
    league: League
    reward: Callable[[Outcome], Array]
    rng: np.random.Generator

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "config", "league", "reward", "rng"]

    def collect_rollouts(self, *_: Any, **__: Any) -> bool:
        self.policy.set_training_mode(False)
        sizes = self.config.table_sizes or (self.config.rules.players,)
        parts = [part for size in self.rng.choice(sizes, 2).tolist() for part in self._play(size)]
        samples = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        size = len(samples["actions"])
        size = size - size % self.config.batch_size or size  # whole batches, if there is one
        self.num_timesteps += size
        buffer = _ByteBuffer(1, self.observation_space, self.action_space, self.device)
        vars(buffer).update(samples, buffer_size=size, full=True, generator_ready=True)
        self.rollout_buffer = buffer
        return True

    def _play(self, players: int) -> list[Samples]:
        """One game at each of many tables. Larger tables are fewer, to even out the work."""
        rules = replace(self.config.rules, players=players)
        size = max(2 * self.config.tables // players, 1)
        games = Tables.deal(size, int(self.rng.integers(2**63)), rules=rules)
        agents, places = self.league.seat(size, players, self.rng)
        learner, steps = _Learner(self._choose), []
        places = np.where(places == LEARNER, len(agents), places)
        driver = Driver(games, [*agents, learner], self.rng, places)
        while not games.done.all():
            # Tables keep to the same turn, which makes the opponents' history quicker to read.
            idle = (games.phase == Phase.PLAY) & (games.phase == Phase.ROW).any()
            learner.who, learner.samples = (), {}
            rewards = self.reward(driver.step(idle=idle))
            steps.append((learner.who, learner.samples, rewards))

        # Generalised advantages, backwards along each seat's own choices.
        owed, next_value, next_advantage = np.zeros((3, size, players), np.float32)
        for who, samples, rewards in reversed(steps):
            owed += rewards
            if samples:
                surprise = owed[who] + self.gamma * next_value[who] - samples["values"]
                samples["advantages"] = (
                    surprise + self.gamma * self.gae_lambda * next_advantage[who]
                )
                samples["returns"] = samples["advantages"] + samples["values"]
                owed[who], next_value[who] = 0, samples["values"]
                next_advantage[who] = samples["advantages"]
        return [samples for _, samples, _ in steps if samples]

    def _choose(self, view: View) -> Samples:
        observations = Reading(self.config.read_opponents).numbers(view)
        masks = np.ascontiguousarray(view.legal)
        with torch.no_grad():  # in cache-sized parts of few lengths, since each has its own kernel
            batch = torch.as_tensor(np.pad(observations, ((0, -len(view) % 128), (0, 0))))
            pieces = [self.policy.mlp_extractor(_scaled(part)) for part in batch.split(1024)]
            logits, values = (torch.cat(each)[: len(view)] for each in zip(*pieces, strict=True))
            log_chances = (
                logits.masked_fill(~torch.as_tensor(masks), -1e8).log_softmax(dim=1).numpy()
            )
        actions = (log_chances + self.rng.gumbel(size=masks.shape)).argmax(axis=1)
        return {
            "observations": observations,
            "action_masks": masks,
            "actions": actions[:, None],
            "values": values.numpy()[:, 0],
            "log_probs": log_chances[np.arange(len(view)), actions],
        }
