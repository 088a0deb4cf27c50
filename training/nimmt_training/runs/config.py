"""Everything that defines a training run, and how it is read from TOML."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from nimmt_agents.neural.reading import check_rules
from nimmt_env import Rules
from nimmt_env.encodings.observations import ENCODERS
from nimmt_env.encodings.rewards import REWARDS
from nimmt_env.engine.rules import make_rules
from nimmt_env.plumbing.checks import one_of, unknown, whole

_PRESETS = Path(str(files("nimmt_training") / "configs"))
DEFAULT_MINUTES = 1.75
_MAX_BYTES = 100_000


@dataclass(frozen=True, kw_only=True)
class Config:
    """The defaults train a small MLP against `greedy` in under two minutes."""

    rules: Rules = field(default_factory=Rules)
    opponents: tuple[str, ...] = ("greedy",)  # one for all the other seats, or one for each
    seed: int = 0
    steps: int | None = None  # the run ends after so many of the learner's decisions,
    minutes: float | None = None  # or so long; with neither, after DEFAULT_MINUTES
    threads: int = 1

    policy: str = "mlp"  # or "shared", which plays in a league
    width: int = 64
    observation: str = "features"  # mlp only
    actions: str = "slot"  # mlp only
    reward: str | None = None  # the env's default
    reward_scale: float = 0.2

    tables: int = 1024
    rollout: int = 10  # steps per table between updates; mlp only
    batch_size: int = 1024
    epochs: int = 2
    learning_rate: float = 2e-3  # falls to 0 over the second half of the run
    gamma: float = 1.0
    gae_lambda: float = 0.7
    entropy: float = 0.01  # falls with the learning rate
    clip_range: float = 0.2

    # The shared policy only.
    league: Mapping[str, float] = field(default_factory=dict)  # by default, the opponents
    table_sizes: tuple[int, ...] = ()  # drawn evenly; by default, the rules' players
    mixed: float = 0.3  # the share of tables at which each seat is drawn alone
    read_opponents: bool = True
    start: str | None = None  # an agent whose weights to begin from
    snapshot_every: int = 3_000_000
    exploiter_every: int = 20_000_000
    exploiter_steps: int = 1_000_000

    evaluate_every: int = 1_000_000  # against the opponents
    evaluate_deals: int = 1000
    checkpoint_every: int = 1_000_000

    def __post_init__(self) -> None:
        def settle(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        if not isinstance(self.rules, Rules):
            settle("rules", make_rules(None, _typed("rules", self.rules, dict, "a table")))
        names = [self.opponents] if isinstance(self.opponents, str) else self.opponents
        names = _typed("opponents", names, list | tuple, "a name or a list of names")
        settle("opponents", tuple(_typed("An opponent", name, str, "a name") for name in names))
        sizes = _typed("table_sizes", self.table_sizes, list | tuple, "a list")
        settle("table_sizes", tuple(whole("A table size", size, 2, 10) for size in sizes))
        league = _typed("league", self.league, Mapping, "a table of weights")
        settle(
            "league", {name: _real(f"league.{name}", w, 1e-9, 1e9) for name, w in league.items()}
        )
        for name, (low, high) in _WHOLE.items():
            settle(name, whole(name, getattr(self, name), low, high))
        for name, limits in _REAL.items():
            settle(name, _real(name, getattr(self, name), *limits))
        if self.minutes is not None:
            settle("minutes", _real("minutes", self.minutes, 1e-6, 1e7))
        if self.steps is not None:
            settle("steps", whole("steps", self.steps, 1))
        _typed("read_opponents", self.read_opponents, bool, "true or false")
        _typed("start", self.start, str | None, "the name of an agent")
        one_of("observation", self.observation, ENCODERS)
        one_of("action encoding", self.actions, ("slot", "card"))
        if self.reward is not None:
            one_of("reward", self.reward, REWARDS)
        shared = one_of("policy", self.policy, ("mlp", "shared")) == "shared"
        if shared:
            check_rules(self.rules)
        for name in _MLP_ONLY if shared else _SHARED_ONLY:
            if getattr(self, name) != getattr(Config, name, {}):
                other = "mlp" if shared else "shared"
                raise ValueError(
                    f"{name} applies only to policy='{other}'. Leave it out, or switch."
                )

    def updated(self, changes: Mapping[str, Any]) -> "Config":
        """With these settings changed. A field of the rules may be given directly.

        A length in steps alone, or in minutes alone, lifts the other limit.
        """
        if "steps" in changes or "minutes" in changes:
            changes = {"steps": None, "minutes": None, **changes}
        own = [each.name for each in fields(self)]
        rules = dict(_typed("rules", changes.get("rules", {}), dict, "a table"))
        rules |= {key: value for key, value in changes.items() if key not in own}
        changed: dict[str, Any] = {key: value for key, value in changes.items() if key in own}
        changed["rules"] = make_rules(self.rules, rules, own)
        return replace(self, **changed)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


_MLP_ONLY = ("observation", "actions", "rollout")
_POOL_SETTINGS = ("snapshot_every", "exploiter_every", "exploiter_steps")
_SHARED_ONLY = ("league", "table_sizes", "mixed", "read_opponents", "start", *_POOL_SETTINGS)
_WHOLE: dict[str, tuple[int, int | None]] = {
    "seed": (0, None),
    "threads": (1, 256),
    "width": (2, 4096),
    "tables": (2, 1_000_000),
    "rollout": (1, 10_000),
    "batch_size": (2, None),
    "epochs": (1, 100),
    "evaluate_deals": (2, 1_000_000),
    **dict.fromkeys(("evaluate_every", "checkpoint_every"), (1, None)),
    **dict.fromkeys(_POOL_SETTINGS, (1, None)),
}
_REAL = {
    "reward_scale": (1e-9, 1e9),
    "learning_rate": (1e-9, 1.0),
    "clip_range": (1e-3, 1.0),
    **dict.fromkeys(("gamma", "gae_lambda", "entropy", "mixed"), (0.0, 1.0)),
}


def _typed(name: str, value: Any, kind: Any, wanted: str) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be {wanted}, but got {value!r}.")
    return value


def _real(name: str, value: Any, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or math.isnan(value):
        raise TypeError(f"{name} must be a number, but got {value!r}.")
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:g}, but got {value}.")
    return float(value)


def read_settings(source: str) -> dict[str, Any]:
    """The settings in a TOML file, or in the preset of that name."""
    presets = {path.stem: path for path in sorted(_PRESETS.glob("*.toml"))}
    path = presets.get(source, Path(source))
    if path.suffix == ".toml" and not path.is_file():
        raise ValueError(f"There is no config file {path}. Check the path.")
    if not path.is_file():
        raise ValueError(unknown("config", source, presets) + " Or give the path of a TOML file.")
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is too large for a config, which is at most 100 KB of TOML.")
    raw = path.read_bytes()
    try:
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        settings = tomllib.loads(text)
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise ValueError(f"{path} is not valid TOML in UTF-8: {error}. Mend it there.") from error
    if not settings:
        raise ValueError(f"{path} holds no settings. For the defaults, give no config at all.")
    return settings
