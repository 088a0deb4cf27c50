"""Each kind of network as one torch module, from a named observation to the logits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nimmt_agents import from_model
from nimmt_agents.networks import (
    EntityAgent,
    EntityGroups,
    EntityPass,
    Master,
    Members,
    MlpAgent,
    Normalised,
    OnnxAgent,
    SharedAgent,
    SharedPass,
)
from nimmt_env import Rules, View, encoder
from nimmt_env.plumbing import Array
from nimmt_training.ppo.agent import ModuleAgent
from nimmt_training.ppo.tensors import tensors_of
from nimmt_training.sb3.zip_agent import Zipped, ZippedLstm


class Graph(nn.Module):
    """`scores(obs, mask, memory)` gives the logits, and any new memory. `module` holds weights."""

    def __init__(self, scores: Callable[..., Any], module: nn.Module | None = None) -> None:
        super().__init__()
        self.scores, self.module = scores, module
        self.observation = ""  # its name in the file
        self.prepare: Callable[[Tensor], Any] = lambda obs: obs

    def forward(self, obs: Tensor, mask: Tensor, memory: Tensor | None = None) -> Any:
        return self.scores(self.prepare(obs), mask, memory)


class _Calls:
    """A module's `forward(obs)` or `forward(obs, memory)`, which may also take `mask` and `rules`.

    The logits are its first output. Any memory is its last, but for a dict of extras.
    """

    def __init__(self, module: nn.Module, rules: Rules) -> None:
        self.module, self._rules = module, rules
        self._named = signature(module.forward).parameters
        self._like = next(module.parameters(), torch.zeros(()))

    def tensors(self, obs: Any, mask: Tensor, memory: Tensor | None) -> Any:
        given = [obs] if memory is None else [obs, memory]
        inputs = [each.to(self._like) if torch.is_tensor(each) else each for each in given]
        known = {"mask": mask.to(self._like.device), "rules": self._rules}
        keywords = {name: each for name, each in known.items() if name in self._named}
        if "mask" in [*self._named][1:2]:  # as from_model has it
            inputs.insert(1, keywords.pop("mask"))
        found = self.module(*inputs, **keywords)
        parts = [*filter(torch.is_tensor, found if isinstance(found, tuple | list) else [found])]
        if len(parts) < 1 + (memory is not None):
            wanted = "the logits" if memory is None else "the logits, and last the memory"
            raise TypeError(f"it must return tensors: {wanted}")
        logits, last = (each.float().cpu() for each in (parts[0], parts[-1]))
        return logits if memory is None else (logits, last)

    @torch.no_grad()
    def __call__(self, obs: Array, mask: Array, memory: Array | None = None) -> Any:
        remembered = None if memory is None else torch.tensor(memory)
        try:
            found = self.tensors(torch.tensor(obs), torch.tensor(mask), remembered)
        except (RuntimeError, TypeError, IndexError) as error:
            raise ValueError(
                f"The module fails on observations of shape {obs.shape} ({error}). Give the "
                "observation=, rules and any memory= that it was made for."
            ) from error
        return found.numpy() if memory is None else tuple(each.numpy() for each in found)


@contextmanager
def playing(
    module: nn.Module, observation: str, actions: str, memory: Any, rules: Rules
) -> Iterator[Any]:
    """A torch module as an agent. It is in eval mode meanwhile."""
    modes = {each: each.training for each in module.modules()}
    memory = getattr(module, "memory_shape", None) if memory is None else memory
    try:
        yield from_model(_Calls(module.eval(), rules), observation, actions, memory=memory)
    finally:
        for each, training in modes.items():
            each.training = training


def graph_of(agent: Any, view: View) -> Graph:
    """`view` is of the rules to export it for, in the middle of a game."""
    graph, observing = _network(agent, view.rules), agent.encoder
    if isinstance(observing, Normalised):
        graph.prepare, observing = _normalising(observing), observing.encoder
    if type(observing) is EntityGroups:
        graph.prepare, observing = _grouping(view.rules), encoder("entities")
    graph.observation = _name_of(observing, view)
    return graph.eval()


def _network(agent: Any, rules: Rules) -> Graph:
    if isinstance(agent, Zipped | ZippedLstm) and hasattr(agent.network, "agent"):
        graph = _network(ours := agent.network.agent(), rules)
        if isinstance(ours, EntityAgent):
            grouped, scores = _grouping(rules), graph.scores
            return Graph(lambda obs, *rest: scores(grouped(obs), *rest))
        return graph
    match agent:
        case Master():
            pass
        case EntityAgent():
            weights = tensors_of(agent.weights)

            def logits(groups: dict[str, Tensor], *_: Any) -> Tensor:
                trunk = EntityPass(weights, _members(groups), EntityGroups.features)
                return trunk.heads(rules).logits

            return Graph(logits)
        case SharedAgent():
            weights = tensors_of(agent.weights)
            return Graph(lambda obs, *_: SharedPass(weights, _members(agent.groups(obs))).logits())
        case MlpAgent():
            twin: Any = copy(agent)
            twin.weights = tensors_of(agent.weights)
            return Graph(lambda obs, *_: twin.scores(obs))
        case Zipped() if not hasattr(agent.network, "action_net"):
            return Graph(lambda obs, *_: agent.tensors(obs), agent.network)
        case Zipped() | ZippedLstm():
            return Graph(partial(_sb3_actor, agent.network), agent.network)
        case ModuleAgent():
            return Graph(_Calls(agent.model, agent.rules_for(rules)).tensors, agent.model)
        case object(function=_Calls() as calls):
            return Graph(calls.tensors, calls.module)
    raise ValueError(
        "ONNX takes a torch module, an SB3 model, or a network of ours that plays from one "
        "observation. That leaves out a master, which remembers its opponents, a search, a bot's "
        "code and what is ONNX already. To share a master, use nimmt bundle."
    )


def _sb3_actor(policy: Any, obs: Tensor, _: Tensor, memory: Tensor | None) -> Any:
    """SB3's distributions and its LSTM branch on a tensor's values, which cannot be traced."""
    features = policy.pi_features_extractor(obs)
    if memory is None:
        return policy.action_net(policy.mlp_extractor.forward_actor(features))
    latent, states = policy.lstm_actor(features[None], (*memory.permute(1, 2, 0, 3).contiguous(),))
    logits = policy.action_net(policy.mlp_extractor.forward_actor(latent[0]))
    return logits, torch.stack(states).permute(2, 0, 1, 3)


def _members(groups: dict[str, Tensor]) -> dict[str, Members]:
    """With their empty places, since a graph's shapes cannot follow its values."""
    return {name: Members(torch, each.float()) for name, each in groups.items()}


def _normalising(observing: Normalised) -> Callable[[Tensor], Tensor]:
    known = observing.statistics
    mean, deviation = (torch.tensor(e, dtype=torch.float64) for e in (known.mean, known.deviation))
    return lambda obs: ((obs.double() - mean) / deviation).float().clip(-known.clip, known.clip)


def _grouping(rules: Rules) -> Callable[[Tensor], dict[str, Tensor]]:
    """From the flat "entities" to what EntityGroups encodes."""
    entities = encoder("entities")
    spans = {span.name: range(span.start, span.stop) for span in entities.layout(rules)}
    tops = torch.tensor(entities.scales(rules)[0], dtype=torch.float32)
    places = {
        group: torch.tensor([[*spans[f"{group}_{name}"]] for name in features]).T
        for group, features in EntityGroups.features.items()
    }
    return lambda obs: {k: (obs * tops).round()[:, at].to(torch.uint8) for k, at in places.items()}


def _name_of(observing: Any, view: View) -> str:
    """By what it gives, since an agent holds a copy. The games of the check then confirm it."""
    for name, named in OnnxAgent.observations.items():
        if type(named) is type(observing) and np.array_equal(
            named.encode(view), observing.encode(view)
        ):
            return name
    raise ValueError(
        "This model sees an observation of your own, and an ONNX file holds no code to make it. "
        "Train it on 'features', 'planes' or 'entities', and work out the rest in its forward."
    )
