"""Whether an SB3 model saw normalised observations, and with which statistics."""

import os
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.vec_env import VecNormalize

from nimmt_agents.networks import Statistics

Source = VecNormalize | str | os.PathLike[str] | None
UNNORMALISED = "none"


def statistics_of(model: Mapping[str, Any], source: Source, remedy: str) -> Statistics | None:
    """`model` is what SB3 saves of one. `remedy` says how to give a `source`."""
    if source is None and _looks_normalised(model):
        raise ValueError(
            "This model was trained on normalised observations, and SB3 does not save their "
            "statistics with it. Save them with VecNormalize.save, and give the file, as in "
            f"{remedy}. If only rewards were normalised, give statistics={UNNORMALISED}. "
            "Observations that another wrapper changed need an encoder, as observation=."
        )
    wrapped = model.get("_last_original_obs") is not None
    if source == UNNORMALISED and wrapped and _strays(model):
        raise ValueError(
            f"This model did see changed observations. Give their statistics, as in {remedy}, or "
            "wrap the model with from_model."
        )
    if source is None or source == UNNORMALISED:
        return None
    wrapper = source if isinstance(source, VecNormalize) else _read(Path(str(source)).expanduser())
    if not wrapper.norm_obs:
        if _strays(model):
            raise ValueError(f"{source} normalises no observations, so it is another model's.")
        return None
    moments: Any = wrapper.obs_rms
    if np.shape(getattr(moments, "mean", 0)) != model["observation_space"].shape:
        raise ValueError(f"The statistics {source} are of other observations than this model's.")
    if moments.count < 1 and wrapped:
        raise ValueError(
            "This VecNormalize is new, and not the one that the model was trained with. Load that "
            f"one with VecNormalize.load, or give its file, as in {remedy}."
        )
    if _telling(model) and not _strays(model):
        raise ValueError("This model was trained on raw observations: leave out the statistics.")
    deviation = np.sqrt(moments.var + wrapper.epsilon)
    return Statistics(moments.mean.tolist(), deviation.tolist(), float(wrapper.clip_obs))


def _strays(model: Mapping[str, Any]) -> bool:
    """The last observation that it saw lies outside of its space."""
    last, space = model.get("_last_obs"), model["observation_space"]
    if last is None or not isinstance(space, Box):
        return False
    return bool(((last < space.low) | (last > space.high)).any())


def _looks_normalised(model: Mapping[str, Any]) -> bool:
    """Under VecNormalize a model keeps a raw observation too, even if only rewards are scaled."""
    if model.get("_last_original_obs") is None:
        return _strays(model)
    return _strays(model) or not _telling(model)


def _telling(model: Mapping[str, Any]) -> bool:
    """Had its last observation been normalised, some of it would lie below its space."""
    last, space = model.get("_last_obs"), model["observation_space"]
    return last is not None and isinstance(space, Box) and bool((space.low >= 0).any())


def _read(path: Path) -> VecNormalize:
    if not path.is_file():
        raise ValueError(f"There is no statistics file {path}. Check the path.")
    try:
        wrapper = pickle.loads(path.read_bytes())
        if not isinstance(wrapper, VecNormalize):
            raise TypeError(f"it holds a {type(wrapper).__name__}")
    except Exception as error:  # whatever a pickle raises
        raise ValueError(
            f"{path} is damaged, or VecNormalize.save did not write it ({error}). Save it again."
        ) from error
    return wrapper
