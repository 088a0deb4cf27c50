"""The optional methods of a module, and what each must return."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from nimmt_agents.networks import Stored
from nimmt_env import Tables, View
from nimmt_env.plumbing import Array
from nimmt_training.arrays import Arrays


def checked(hook: str, method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *given: _CHECKS[hook](method(*given), *given)


def _potential(found: Any, tables: Tables) -> Array:
    found = np.array(found, float)  # a copy, whose changes may be negative
    if found.shape != (shape := (len(tables), tables.rules.players)):
        raise ValueError(f"it must return the shape (tables, players), {shape}, not {found.shape}.")
    if not np.isfinite(found).all():
        raise ValueError("it must return no NaN or infinity.")
    return found


def _targets(found: Any, view: View, *_: Any) -> Arrays:
    if not isinstance(found, dict):
        raise ValueError(f"it must return a dict of arrays, not a {type(found).__name__}.")
    for key, each in (found := {key: np.array(each) for key, each in found.items()}).items():
        if each.shape[:1] != (len(view),):
            raise ValueError(f"it must return len(view) lines for {key!r}, not {each.shape}.")
    return found


def _auxiliary_loss(found: Any, *_: Any) -> torch.Tensor:
    if (found := torch.as_tensor(found)).ndim or not found.isfinite():
        raise ValueError("it must return a finite scalar, such as a mean over the batch.")
    return found


def _optimizers(found: Any) -> dict[str, torch.optim.Optimizer]:
    if not (isinstance(found, dict) and found):
        raise ValueError("it must return a dict of optimisers by name, such as {'sgd': optimizer}.")
    return found


def _export(found: Any, *_: Any) -> Stored:
    if not isinstance(found, Stored):
        raise ValueError(
            f"it must return an agent of nimmt_agents.networks, not a {type(found).__name__}."
        )
    return found


_CHECKS: dict[str, Callable[..., Any]] = {
    "potential": _potential,
    "targets": _targets,
    "auxiliary_loss": _auxiliary_loss,
    "optimizers": _optimizers,
    "export": _export,
}
