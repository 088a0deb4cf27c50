"""The tables of the VectorEnv, addressed as SyncVectorEnv addresses its sub-environments."""

from difflib import get_close_matches
from typing import Any

from nimmt_env.envs.seeding import UNKNOWN
from nimmt_env.envs.solo import SeatZero
from nimmt_env.plumbing import unknown

_BY_TABLE = "action_masks", "render", "view"  # each returns a row per table
_SHARED = "decode_observation", "metadata", "np_random", "opponents", "render_mode", "rules", "spec"
_SPACES = "action_space", "observation_space"
_SETTABLE = "opponents", "np_random"


class SubEnvs(SeatZero):
    num_envs: int
    _notes: dict[str, tuple[Any, ...]]  # attributes of the user's own, by table

    def call(self, name: str, *args: Any, **keywords: Any) -> tuple[Any, ...]:
        """For each table, what a lone env's method would return, or its attribute."""
        tables = range(self.num_envs)
        if name in _BY_TABLE:
            rows = getattr(self, name)(*args, **keywords)
            return tuple(rows[table] for table in tables)
        if name == "decode_action":
            return tuple(self.decode_action(*args, **keywords | {"table": each}) for each in tables)
        if name == "np_random_seed":  # under one seed for all, no table has a seed of its own
            seed = self.np_random_seed
            return seed if isinstance(seed, tuple) else (UNKNOWN,) * self.num_envs
        if name in self._notes:
            found = self._notes[name]
        elif name in (*_SHARED, *_SPACES):
            found = (getattr(self, f"single_{name}" if name in _SPACES else name),) * self.num_envs
        else:
            known = [*_BY_TABLE, *_SHARED, *_SPACES, "decode_action", "np_random_seed"]
            raise AttributeError(
                unknown("attribute of a table", name, sorted([*known, *self._notes]))
            )
        calls = name != "opponents"  # which may be a function
        return tuple(
            each(*args, **keywords) if calls and callable(each) else each for each in found
        )

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """A list or tuple has a value for each table. Anything else is for all of them."""
        values = tuple(values) if isinstance(values, list | tuple) else (values,) * self.num_envs
        if name == "opponents":
            if len(values) != self.num_envs or any(each != values[0] for each in values):
                raise ValueError(
                    "set_attr reads a list as one value per table, and the tables share their "
                    "opponents. Give a pool, or assign a list by seat to envs.unwrapped.opponents."
                )
            self.opponents = values[0]
        elif len(values) != self.num_envs:
            raise ValueError(
                f"Give one value, or {self.num_envs}: one per table, not {len(values)}."
            )
        elif name == "np_random":
            self._core.dealer.seeding.assign(values)
        elif hasattr(self, name) or name in self._core.keywords:
            raise ValueError(f"{name} is fixed when an env is made. Make a new one with it.")
        elif get_close_matches(name, _SETTABLE, cutoff=0.8):
            raise ValueError(unknown("attribute", name, _SETTABLE))
        else:
            self._notes[name] = values
