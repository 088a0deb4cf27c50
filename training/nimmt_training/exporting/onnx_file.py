"""Tracing a network into an ONNX file, which is written only if it plays as the network does."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nimmt_agents.networks import Memory, OnnxAgent, Training
from nimmt_env import Rules, Tables, View, action_encoding
from nimmt_env.plumbing import atomic
from nimmt_training.exporting.graphs import Graph, graph_of

_TABLES, _STEPS = 64, 200  # of the check, at most
_NESTED = "If", "Loop", "Scan"  # operators whose own graphs may read an input
_TIE, _SAME_PROBS = 1e-4, 5e-3  # between two logits; between the two agents' probabilities


def write_onnx(agent: Any, training: Training, path: Path) -> None:
    with atomic(path) as file:
        views = [*_decisions(training.rules, _TABLES), *_decisions(training.rules, 1)]
        graph = graph_of(agent, example := max(views[len(views) // 4 :], key=len))
        agent.check(training.rules)
        _anew(agent).policy(views[0])  # which says what does not fit, more clearly than a trace
        metadata = OnnxAgent.metadata(graph.observation, agent.actions, agent.sample, training)
        data = OnnxAgent.sealed(_traced(graph, _inputs(agent, graph, example), metadata))
        _require_same_moves(_anew(agent), _anew(OnnxAgent.from_bytes(data, "the export")), views)
        file.write(data)


def _decisions(rules: Rules, size: int) -> Iterator[View]:
    """Those of some games, in order. Most moves are greedy's, so that a game lasts."""
    tables = Tables.deal(size, 0, first=size, rules=rules, backend="numpy")
    rng = np.random.default_rng(0)
    for _ in range(_STEPS):
        at, seats = np.nonzero(tables.deciding & ~tables.done[:, None])
        if not len(at):
            return
        yield (view := tables.view(seats, at))
        usual, actions = view.routine_actions(view.greedy_slot, rng), tables.legal.argmax(axis=2)
        actions[at, seats] = np.where(rng.random(len(at)) < 0.6, usual, view.random_actions(rng))
        tables.step(actions, idle=tables.done)


def _anew(agent: Any) -> Any:
    """A copy that samples, and remembers nothing."""
    (twin := copy(agent)).sample = True
    if hasattr(agent, "memory"):
        twin.memory = Memory(agent.memory.shape)
    return twin


def _inputs(agent: Any, graph: Graph, view: View) -> dict[str, torch.Tensor]:
    obs = OnnxAgent.observations[graph.observation].encode(view)
    inputs = {"obs": obs, "mask": action_encoding(agent.actions).mask(view)}
    if hasattr(agent, "memory"):
        inputs["memory"] = np.zeros((len(view), *agent.memory.shape), np.float32)
    return {name: torch.tensor(np.ascontiguousarray(each)) for name, each in inputs.items()}


def _traced(graph: Graph, inputs: dict[str, torch.Tensor], metadata: dict[str, str]) -> bytes:
    try:
        with _quietly():
            program: Any = torch.onnx.export(
                graph,
                (*inputs.values(),),
                dynamo=True,
                verbose=False,
                input_names=[*inputs],
                output_names=["logits", "next_memory"][: len(inputs) - 1],
                dynamic_shapes=[{0: torch.export.Dim.DYNAMIC} for _ in inputs],
            )
    except Exception as error:  # the exporter's, or the module's own
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ValueError(
            f"torch cannot export this model as ONNX ({cause}). Its forward must be made of "
            "torch's operations, for a batch of any size, with no branch on a tensor's values."
        ) from error
    _strip(model := program.model_proto)
    if not any("mask" in node.input or node.op_type in _NESTED for node in model.graph.node):
        del model.graph.input[1]
    for key, value in metadata.items():
        model.metadata_props.add(key=key, value=value)
    return model.SerializeToString()


def _strip(message: Any) -> None:
    """The exporter notes the author's paths and lines of code at every node."""
    for field, value in message.ListFields():
        if field.name in ("metadata_props", "doc_string"):
            message.ClearField(field.name)
        elif field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                _strip(part)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own insides, and the check is what tells whether it worked."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)


def _require_same_moves(original: Any, exported: OnnxAgent, views: list[View]) -> None:
    rng = np.random.default_rng(0)
    for view in views:
        wanted = original.policy(view)
        try:
            found = exported.policy(view)
        except Exception as error:  # onnxruntime's errors have no base class of their own
            raise ValueError(
                f"The export fails on a batch of {len(view)}, and was not written: {error}"
            ) from error
        chosen = wanted[np.arange(len(view)), found.argmax(axis=1)]
        other_move = (chosen < wanted.max(axis=1) * (1 - _TIE)).any()
        if other_move or abs(found - wanted).max() > _SAME_PROBS:
            raise ValueError(
                f"The export plays otherwise than the model in turn {view.turn.max() + 1}, and was "
                "not written. A forward must follow from its inputs alone: with no noise, and no "
                "state but a memory that it is given and returns."
            )
        original.act(view, rng), exported.act(view, rng)
