"""The model of a run: building it, improving it by one update, and its state as plain arrays."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from nimmt_agents.neural.networks import Mlp, Shared
from nimmt_agents.neural.reading import Reading
from nimmt_env import Lineup, Outcome, load_agent, reward_function
from nimmt_env.plumbing import Array, seed_key
from nimmt_training.league.members import League
from nimmt_training.league.self_play import LeaguePPO
from nimmt_training.policy import SharedPolicy
from nimmt_training.runs.config import Config
from nimmt_training.sb3.exporting import arrays_of, freeze, freeze_shared
from nimmt_training.sb3.vec_env import make_vec_env


class Learner:
    def __init__(self, config: Config, steps: int = 0) -> None:
        """The seed takes in `steps`, so that a resumed run deals new cards."""
        self.config, self._lineup = config, Lineup()
        seed = seed_key(config.seed, f"training from step {steps}") >> 32
        unscaled = reward_function(config.reward, config.rules)

        def reward(outcome: Outcome) -> Array:
            return unscaled(outcome) * np.float32(config.reward_scale)

        settings: dict[str, Any] = {
            "learning_rate": config.learning_rate,
            "batch_size": config.batch_size,
            "n_epochs": config.epochs,
            "gamma": config.gamma,
            "gae_lambda": config.gae_lambda,
            "clip_range": config.clip_range,
            "seed": seed,
            "device": "cpu",
        }
        network: dict[str, Any] = {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}
        self.model: MaskablePPO
        self.league: League | None = None
        if config.policy == "mlp":
            encodings: dict[str, Any] = {
                "observation": config.observation,
                "actions": config.actions,
            }
            env = make_vec_env(
                config.tables, config.opponents, rules=config.rules,
                reward=reward, illegal="raise", **encodings,
            )  # fmt: skip
            network |= {"net_arch": [config.width] * 2, "activation_fn": torch.nn.ReLU}
            self.model = MaskablePPO(
                "MlpPolicy", env, n_steps=config.rollout, policy_kwargs=network, **settings
            )
        else:
            env = make_vec_env(1, "random", observation=Reading())  # only its spaces are used
            network |= {"width": config.width, "read_opponents": config.read_opponents}
            self.model = model = LeaguePPO(SharedPolicy, env, policy_kwargs=network, **settings)
            weights = dict(config.league) or dict.fromkeys(config.opponents, 1.0)
            self.league = model.league = League(weights, config.mixed, config.rules, self._lineup)
            model.config, model.reward, model.rng = config, reward, np.random.default_rng(seed)
            model.policy.mlp_extractor.low_precision = _has_bfloat16()  # type: ignore[assignment]
            if config.start and not steps:
                self._begin_from(load_agent(config.start))
        self.model.num_timesteps = steps
        self.model.set_logger(Logger(None, []))

    def close(self) -> None:
        """Close the agents that it trains against."""
        self._lineup.close()
        if self.model.env:
            self.model.env.close()

    def _begin_from(self, agent: Any) -> None:
        if not isinstance(agent, Shared) or len(agent.weights["card.bias"]) != self.config.width:
            raise ValueError(f"start must name a shared network of width {self.config.width}.")
        tensors = {name: torch.as_tensor(array) for name, array in agent.weights.items()}
        self.model.policy.mlp_extractor.load_state_dict(tensors)

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    def update(self, pace: float) -> None:
        """One rollout and its training, at `pace` times the learning rate and entropy bonus."""
        before, config, rate = self.steps, self.config, pace * self.config.learning_rate
        self.model.lr_schedule = lambda _: rate
        self.model.ent_coef = pace * config.entropy
        self.model.learn(1, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        if self.league is None:
            return
        if "snapshots" in config.league and passed(before, self.steps, config.snapshot_every):
            self.league.admit("snapshots", self._frozen())
        if "exploiters" in config.league and passed(before, self.steps, config.exploiter_every):
            self.league.admit("exploiters", self._exploiter(pace))

    def _frozen(self) -> Shared:
        assert isinstance(self.model.policy, SharedPolicy)
        return freeze_shared(self.model.policy)

    def _exploiter(self, pace: float) -> Shared:
        """A copy of the learner, trained for a while against nothing but the learner."""
        config = replace(self.config, league={"snapshots": 1.0}, snapshot_every=2**62, start=None)
        rival, target = Learner(config, self.steps), self._frozen()
        assert rival.league
        rival.league.admit("snapshots", target)
        rival._begin_from(target)
        while rival.steps < self.steps + config.exploiter_steps:
            rival.update(pace / 2)
        return rival._frozen()

    def agent(self) -> Mlp | Shared:
        config = self.config
        return freeze(self.model.policy, config.rules, config.observation, config.actions)

    def statistics(self) -> dict[str, float]:
        latest = self.model.logger.name_to_value
        names = "learning_rate", "value_loss", "explained_variance", "approx_kl"
        entropy = {"entropy": -float(latest["train/entropy_loss"])}
        return {name: float(latest[f"train/{name}"]) for name in names} | entropy

    def state(self) -> dict[str, Array]:
        """The weights, Adam's moments and the league's pools, under path-like names."""
        policy = self.model.policy
        arrays = {f"policy/0/{name}": array for name, array in arrays_of(policy).items()}
        for index, moments in policy.optimizer.state_dict()["state"].items():
            arrays |= {f"adam/{index}/{name}": tensor.numpy() for name, tensor in moments.items()}
        for pool, members in self.league.pools.items() if self.league else ():
            for index, member in enumerate(members):
                arrays |= {f"{pool}/{index}/{name}": w for name, w in member.weights.items()}
        return arrays

    def restore(self, arrays: dict[str, Array]) -> None:
        groups: dict[str, dict[int, dict[str, Any]]] = {"policy": {}, "adam": {}}
        for path, array in arrays.items():
            group, index, name = path.split("/")
            value = torch.as_tensor(array) if group in ("policy", "adam") else array
            groups.setdefault(group, {}).setdefault(int(index), {})[name] = value
        policy = self.model.policy
        policy.load_state_dict(groups["policy"][0])
        policy.optimizer.load_state_dict(policy.optimizer.state_dict() | {"state": groups["adam"]})
        for pool, members in self.league.pools.items() if self.league else ():
            header = self._frozen().header
            members[:] = [Shared(weights, header) for weights in groups.get(pool, {}).values()]


def _has_bfloat16() -> bool:
    """With it, the shared network trains about twice as fast. Weights stay float32."""
    return getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def passed(before: int, after: int, every: int) -> bool:
    return after // every > before // every
