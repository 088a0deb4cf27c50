"""A Gymnasium env's spec, with its options in the forms that JSON has."""

import os
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from nimmt_env.engine import naming


class PlainSpec:
    """`gymnasium.make` and `make_vec` assign the spec, with the keywords as they were given."""

    _spec: EnvSpec | None = None

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(spec, kwargs=_plain(spec.kwargs))


def _plain(option: Any) -> Any:
    """The env takes it to mean the same. Rules stay, since `to_json` makes a dict of them."""
    if isinstance(option, Mapping):
        plain = {_plain(key): _plain(value) for key, value in option.items()}
        return plain if len(plain) == len(option) else option  # a pool may name one file twice
    if type(option) in (list, tuple):
        return type(option)(map(_plain, option))
    if isinstance(option, os.PathLike):
        return os.fspath(option)
    if isinstance(option, np.generic | np.ndarray):
        return option.tolist()
    if isinstance(option, type) and issubclass(option, naming.BUILT_IN["classic"]):
        return naming.named(option)
    return option.value if isinstance(option, Enum) else option
