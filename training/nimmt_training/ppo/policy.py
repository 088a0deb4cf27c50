"""A torch module with its encodings. Ours and a user's are built, called and checked alike."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from inspect import signature
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nimmt_agents.networks import Stored
from nimmt_env import AgentError, Rules, Tables, View, action_encoding, encoder
from nimmt_env.plumbing import Array, whole
from nimmt_training import user_code
from nimmt_training.arrays import Arrays, without_prefix
from nimmt_training.config import Config
from nimmt_training.ppo import hooks
from nimmt_training.ppo.agent import PREFIX, module_agent
from nimmt_training.ppo.batch import Batch
from nimmt_training.ppo.models import MODELS
from nimmt_training.ppo.tensors import (
    arrays_of,
    device_named,
    seeded,
    tensors_of,
    to_tensors,
    tree_map,
)
from nimmt_training.user_code import Code

_AT_ONCE = 1024  # entries, to stay in the cache
_ILLEGAL = -1e30  # minus infinity would make an entropy NaN


@dataclass
class Outputs:
    logits: Tensor  # N, actions: masked
    values: Tensor  # N
    extras: dict[str, Tensor] = field(default_factory=dict)  # any more that the module returned
    metrics: dict[str, Any] = field(default_factory=dict)  # a loss may add numbers, to be logged


class Policy:
    """Builds a config's `model`, with weights that follow from `seed`."""

    def __init__(
        self, config: Config, seed: int = 0, code: Mapping[str, Code] | None = None
    ) -> None:
        """`code` is the config's, if it is loaded already."""
        self.name = f"policy {config.to_dict()['policy']}"
        self.device, self.actions = device_named(config.device), action_encoding(config.actions)
        self.config = config = replace(config.resolved(), device=str(self.device))
        loaded = user_code.load(config.agent_code) if code is None else code
        self._code = {setting: loaded[setting] for setting in config.agent_code}
        self._module = self._code.get("policy") or Code(MODELS[config.policy])
        self._observation = self._code.get("observation") or Code(config.observation)
        if hasattr(kind := self._module.value, "observation"):
            if config.observation != "features":
                raise ValueError(
                    f"The {self.name} has its own observation: leave out that setting."
                )
            self._observation = self._module._replace(value=kind.observation)
        with self.observing():
            given = self._observation.value
            made = isinstance(given, type) or not hasattr(given, "encode")
            self.encoder = encoder(_call(given, config) if made else given)
            space = self.encoder.space(config.rules)
        self._takes_rules = _takes(getattr(kind, "forward", lambda: None), "rules")
        self._shapes: dict[Rules, Any] = {}
        self._as_given: dict[Rules, Rules] = {}
        for rules in {each for sizes in config.games.values() for each in sizes}:
            self.check(rules)

        spaces = space, self.actions.space(config.rules)
        with seeded(seed, self.device), self._module.running(f"Building the {self.name}"):
            self.model = _call(kind, config, *spaces, **config.policy_kwargs)
            if not isinstance(self.model, nn.Module):
                raise TypeError(f"{kind!r} is not the class of a torch.nn.Module.")
            self.model.to(self.device)
            shape = np.atleast_1d(getattr(self.model, "memory_shape", ())).tolist()
            self.memory_shape = tuple(whole("Each size in memory_shape", size, 1) for size in shape)
            if self._code:
                self.fingerprint(1)  # which makes any lazy layer
        if config.reward and self.hook("potential"):
            raise ValueError(
                f"The {self.name} has a potential(), whose change is its reward: leave out "
                f"reward={config.reward!r}."
            )

    def observing(self) -> Any:
        """For calls of its encoder."""
        return self._observation.running(f"The observation of {self.name}")

    def check(self, rules: Rules) -> None:
        own = self.config.rules
        fits = self._shapes_under(rules) == self._shapes_under(own)
        if not (
            self._takes_rules or (fits and self.actions.space(rules) == self.actions.space(own))
        ):
            raise ValueError(
                f"The {self.name} was built for {own}, and its inputs or outputs have another size "
                f"under {rules}. 'features' and 'entities' suit all table sizes, and a module "
                "whose forward takes rules= may have other sizes in each variant."
            )

    def _shapes_under(self, rules: Rules) -> Any:
        if rules not in self._shapes:
            with self.observing():
                self._shapes[rules] = _shapes(self.encoder.space(rules))
        return self._shapes[rules]

    def rules_for(self, rules: Rules) -> Rules:
        """What a module is given: one table size and length for each variant, as in a Batch."""
        if rules not in self._as_given:
            own = self.config.games.get(rules.variant, [rules])[0]
            fixed = {name: getattr(own, name) for name in ("players", "rounds", "target")}
            self._as_given[rules] = replace(rules, **fixed)
        return self._as_given[rules]

    def hook(self, name: str) -> Callable[..., Any] | None:
        """An optional method of the module."""
        method = getattr(self.model, name, None)
        if not callable(method) or isinstance(method, nn.Module):
            return None
        return self._module.running(f"{name}() of {self.name}")(hooks.checked(name, method))

    def encode(self, observing: Any, view: View) -> Any:
        with self.observing():
            obs = tree_map(_checked_copy if self._code else np.asarray, observing.encode(view))
        found, space = tree_map(np.shape, obs), self._shapes_under(view.rules)
        if found != (wanted := tree_map(lambda shape: (len(view), *shape), space)):
            raise AgentError(f"The observation of {self.name} has shape {found}, not {wanted}.")
        return obs

    def __call__(self, batch: Batch) -> Outputs:
        """With gradients. A recurrent module is unrolled along each trajectory."""
        given = {"obs": batch.obs, "mask": batch.mask, "self_play": batch.self_play}
        if not self.memory_shape:
            if self.device.type == "cpu" and (size := getattr(self.model, "chunk_size", None)):
                return self._in_chunks(given, batch.rules, size)
            return self.forward(**given, rules=batch.rules)
        lines, goes_on = batch.first.nonzero()[:, 0], ~batch.first.roll(-1)
        memory, visited, steps = batch.extras["memory"][lines], [], []
        while len(lines):
            now = tree_map(lambda each, lines=lines: each[lines], given)
            outputs = self.forward(**now, memory=memory, rules=batch.rules)
            visited.append(lines)
            steps.append(vars(outputs))
            memory, lines = outputs.extras["memory"][goes_on[lines]], lines[goes_on[lines]] + 1
        order = torch.cat(visited).argsort()
        return Outputs(**tree_map(lambda *each: torch.cat(each)[order], *steps))

    def forward(
        self,
        obs: Any,
        mask: Tensor,
        memory: Tensor | None = None,
        self_play: Tensor | None = None,
        rules: Rules | None = None,
    ) -> Outputs:
        """Where `self_play` holds, any values that the module has for that stand for its usual."""
        inputs = [obs] if memory is None else [obs, memory]
        if self._code:  # which might change them in place
            inputs = [tree_map(torch.clone, each) for each in inputs]
        keywords = (
            {"rules": self.rules_for(rules or self.config.rules)} if self._takes_rules else {}
        )
        with self._module.running(f"The {self.name}"):
            found = self.model(*inputs, **keywords)
        wanted = {"logits": mask.shape, "values": mask.shape[:1]}
        wanted |= {} if memory is None else {"memory": memory.shape}
        parts = list(found) if isinstance(found, tuple | list) else [found]
        extras = dict(parts.pop()) if parts and isinstance(parts[-1], dict) else {}
        shapes = [tuple(each.shape) if isinstance(each, Tensor) else type(each) for each in parts]
        if shapes != [*wanted.values()]:
            named = ", ".join(f"{name} of shape {tuple(shape)}" for name, shape in wanted.items())
            raise AgentError(f"The {self.name} must return tensors: {named}. It gave {shapes}.")
        if "margins" in extras and getattr(extras["margins"], "shape", None) != mask.shape:
            raise AgentError(f'The "margins" of {self.name} must have the shape of its logits.')
        logits, values = parts[0].float().masked_fill(~mask, _ILLEGAL), parts[1].float()
        if self_play is not None and "self_play_values" in extras:
            values = torch.where(self_play, extras["self_play_values"], values)
        if self_play is not None and "self_play_margins" in extras:
            both = extras["self_play_margins"], extras["margins"]
            extras["margins"] = torch.where(self_play[:, None], *both)
        if not (logits.isfinite().all() and values.isfinite().all()):
            raise user_code.NotFinite(
                f"The {self.name} gave a logit or value that is NaN or infinite."
            )
        return Outputs(logits, values, extras | ({} if memory is None else {"memory": parts[2]}))

    @torch.no_grad()
    def infer(
        self,
        obs: Any,
        mask: Array,
        memory: Array | None = None,
        self_play: Array | None = None,
        rules: Rules | None = None,
    ) -> Arrays:
        """In numpy: the "logits" as log-probabilities, "values", and any "memory" and "margins"."""
        given = {"obs": obs, "mask": mask, "memory": memory, "self_play": self_play}
        inputs = to_tensors({k: each for k, each in given.items() if each is not None}, self.device)
        outputs = self._in_chunks(inputs, rules, _AT_ONCE, ("memory", "margins"))
        found = outputs.extras | {"logits": outputs.logits.log_softmax(1), "values": outputs.values}
        return tree_map(lambda each: each.float().cpu().numpy(), found)

    def _in_chunks(self, inputs: Any, rules: Rules | None, size: int, kept: Any = None) -> Outputs:
        """Of about `size` lines, and a multiple of 64. `kept` names the extras, if not all."""
        lines, parts = len(inputs["mask"]), []
        size = 64 * ceil(lines / max(round(lines / size), 1) / 64)
        for start in range(0, lines, size):
            chunk = tree_map(lambda each, at=start: each[at : at + size], inputs)
            part = self.forward(**chunk, rules=rules)
            part.extras = {k: each for k, each in part.extras.items() if not kept or k in kept}
            parts.append(vars(part))
        return Outputs(**tree_map(lambda *each: torch.cat(each), *parts))

    def load(self, weights: Arrays) -> None:
        """A state dict's, or an agent's."""
        weights = without_prefix(PREFIX, weights) or weights
        try:
            self.model.load_state_dict(tensors_of(weights))
        except RuntimeError as error:
            raise ValueError(
                f"The stored weights do not fit the {self.name}. They need the code, policy_kwargs "
                f"and sizes of observation and actions that they were trained with. {error}"
            ) from error

    def fingerprint(self, steps: int = 200) -> Array:
        """Its log-probabilities through a few fixed games, by which other code is noticed."""
        tables = Tables.deal(4, 0, rules=self.config.rules, backend="numpy")
        memory, found = np.zeros((4, *self.memory_shape), np.float32), []
        observing, training = deepcopy(self.encoder), self.model.training
        self.model.eval()
        for _ in range(steps):
            if (asked := tables.deciding[:, 0] & ~tables.done).any():
                mask = self.actions.mask(view := tables.view(0, asked))
                before = memory[asked] if self.memory_shape else None
                outputs = self.infer(self.encode(observing, view), mask, before)
                memory[asked] = outputs.get("memory", 0)
                found += outputs["logits"][mask].tolist()
            if tables.done.all():
                break
            tables.step(tables.legal.argmax(axis=2), idle=tables.done)
        self.model.train(training)
        return np.array(found)

    def agent(self, weights: Arrays | None = None) -> Stored:
        """A frozen copy that plays on the CPU, or one with the weights of another such agent."""
        with self._module.running(f"Copying the state_dict of {self.name}"):
            arrays = weights or arrays_of(self.model.state_dict())
        if export := self.hook("export"):
            agent = export(arrays)
        else:
            copy = Policy(
                replace(Config.from_dict(self.config.to_dict()), device="cpu"), code=self._code
            )
            copy.load(arrays)
            if not weights and self.device.type == "cpu":
                self._require_same(copy)
            agent = module_agent(copy, arrays_of(copy.model.state_dict()))
        agent.training = self.config.training(None)
        return agent

    def _require_same(self, copy: "Policy") -> None:
        own, copied = (seeded(0, self.device)(each.fingerprint)(2) for each in (self, copy))
        if not np.allclose(own, copied, atol=1e-4):
            raise AgentError(
                f"The {self.name} depends on something outside its state_dict, which its agent "
                "would lack. Keep that in a parameter, or use register_buffer."
            )


def _checked_copy(values: Array) -> Array:
    if not np.isfinite(values := np.array(values)).all():
        raise ValueError("it holds a NaN or an infinity.")
    return values


def _call(factory: Any, config: Config, *given: Any, **keywords: Any) -> Any:
    """It gets the config too, if it has a parameter of that name."""
    return factory(*given, **{"config": config} if _takes(factory, "config") else {}, **keywords)


def _takes(function: Any, name: str) -> bool:
    return name in signature(function).parameters


def _shapes(space: Any) -> Any:
    return {k: _shapes(each) for k, each in space.items()} if space.shape is None else space.shape
