"""Everything that defines a training run, and how it is read from TOML."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache
from importlib.resources import files
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictBool, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from nimmt_agents.neural.master.agent import Master
from nimmt_agents.neural.shared.reading import check_rules
from nimmt_env import Rules, action_encoding, encoder, reward_function
from nimmt_env.plumbing import one_of, open_text, revised, seed_key, unknown

_PRESETS = Path(str(files("nimmt_training") / "configs"))
DEFAULT_MINUTES = 1.75
LEAGUE_POLICIES = ("shared", "entity", "master")
_MAX_BYTES = 100_000


class _UnsetInt(int):
    """A default that gives way to what the other settings call for. A number given does not."""


class _UnsetFloat(float):
    """Likewise."""


_WIDTH, _SCALE, _RATE = _UnsetInt(64), _UnsetFloat(0.2), _UnsetFloat(2e-3)


def is_unset(value: object) -> bool:
    return isinstance(value, _UnsetInt | _UnsetFloat)


def _as_int(number: Any) -> Any:
    """Also 1e6, which TOML and Python take for a float."""
    whole = isinstance(number, Integral) or (isinstance(number, float) and number.is_integer())
    return int(number) if whole and not isinstance(number, bool) else number


Whole = Annotated[int, Field(strict=True), BeforeValidator(_as_int)]
Real = Annotated[float, Field(strict=True)]
Count = Annotated[Whole, Field(ge=1)]
Share = Annotated[Real, Field(ge=0, le=1)]
Scale = Annotated[Real, Field(ge=1e-9, le=1e9)]
Weight = Annotated[Real, Field(ge=0, le=1e9)]
Minutes = Annotated[Real, Field(ge=1e-6, le=1e7)]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda n: [n] if isinstance(n, str) else n)]


@dataclass(frozen=True, kw_only=True)
class Config:
    """The defaults train a small MLP against `greedy` in under two minutes."""

    rules: Rules = field(default_factory=Rules)
    opponents: Names = ("greedy",)  # one for all the other seats, or one for each
    seed: Annotated[Whole, Field(ge=0)] = 0
    steps: Count | None = None  # the run ends after so many of the learner's decisions,
    minutes: Minutes | None = None  # or so long; with neither, after DEFAULT_MINUTES
    trainer: str = "torch"  # or "jax", for policy="entity"
    threads: Annotated[Count, Field(le=256)] = 1  # torch's. JAX takes all cores

    policy: str = "mlp"  # or "entity", "master" or "shared", which play in a league
    width: Annotated[Whole, Field(ge=2, le=4096)] = _WIDTH
    observation: str = "features"  # mlp only
    actions: str = "slot"  # mlp only
    reward: str | None = None  # the env's default
    reward_scale: Scale = _SCALE

    tables: Annotated[Whole, Field(ge=2, le=1_000_000)] = 1024
    rollout: Annotated[Count, Field(le=10_000)] = 10  # steps per table between updates; mlp only
    batch_size: Annotated[Whole, Field(ge=2)] = 1024
    epochs: Annotated[Count, Field(le=100)] = 2
    learning_rate: Annotated[Real, Field(ge=1e-9, le=1)] = _RATE
    gamma: Share = 1.0
    gae_lambda: Share = 0.7
    entropy: Share = 0.01  # it and the rate fall to 0 over the second half
    clip_range: Annotated[Real, Field(ge=1e-3, le=1)] = 0.2

    # The league only.
    league: Mapping[str, Weight] = field(default_factory=dict)  # by default, the opponents
    table_sizes: tuple[Annotated[Whole, Field(ge=1, le=10)], ...] = ()  # drawn evenly
    mixed: Share = 0.3  # of the tables, those at which each seat is drawn alone
    read_opponents: StrictBool = True  # shared only
    start: str | None = None  # an agent whose weights to begin from
    snapshot_every: Count = 3_000_000
    exploiter_every: Count = 20_000_000
    exploiter_steps: Count = 1_000_000

    # The master's network only.
    full_games: Share = 0.0  # of the games, those played to 66 whatever the rules' length
    teacher: str | None = None  # an agent whose policy it copies at first,
    teacher_steps: Count = 4_000_000  # less and less until then
    temperature: Share = 0.5  # of the exported agent. It learns at 1, and at 0 plays its top move

    evaluate_every: Count = 1_000_000  # against the opponents
    evaluate_deals: Annotated[Whole, Field(ge=2, le=1_000_000)] = 1000
    checkpoint_every: Count = 1_000_000  # and also by the clock, and at each evaluation

    def __post_init__(self) -> None:
        vars(self).update(_validated(vars(self)))
        if self.league and not any(self.league.values()):
            raise ValueError("A league needs a member with a weight above 0.")
        vars(self)["league"] = {name: weight for name, weight in self.league.items() if weight}
        encoder(self.observation)
        action_encoding(self.actions)
        reward_function(self.reward, self.rules)
        if one_of("policy", self.policy, ("mlp", *LEAGUE_POLICIES)) == "shared":
            check_rules(self.rules)
        if self.policy == "master":
            Master.check_rules(self.rules)
        if one_of("trainer", self.trainer, ("torch", "jax")) == "jax" and self.policy != "entity":
            raise ValueError(
                "trainer='jax' trains only policy='entity'. Set that, or use the preset jax."
            )
        for name, policies in _ONLY.items():
            if self.policy not in policies and getattr(self, name) != getattr(Config, name, {}):
                named = " or ".join(f"policy='{policy}'" for policy in policies)
                raise ValueError(f"{name} applies only to {named}. Leave it out, or switch.")
        for players in self.table_sizes:
            replace(self.rules, players=players)

    @property
    def needs_scores(self) -> bool:
        """The best play depends on the scores."""
        return self.reward == "win" or self.rules.target is not None

    def updated(self, changes: Mapping[str, Any]) -> "Config":
        """With these settings changed. A field of the rules may be given directly.

        A length in steps alone, or in minutes alone, lifts the other limit.
        """
        if "steps" in changes or "minutes" in changes:
            changes = {"steps": None, "minutes": None, **changes}
        own = [each.name for each in fields(self)]
        rules = dict(_table(changes.get("rules", {})))
        rules |= {key: value for key, value in changes.items() if key not in own}
        changed: dict[str, Any] = {key: value for key, value in changes.items() if key in own}
        changed["rules"] = revised(Rules, self.rules, rules, own)
        return replace(self, **changed)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def seed_at(config: Config, steps: int) -> int:
    """It takes in `steps`, so that a resumed run deals new cards."""
    return seed_key(config.seed, f"training from step {steps}") >> 32


def passed(before: int, after: int, every: int) -> bool:
    return after // every > before // every


_POOL_SETTINGS = ("snapshot_every", "exploiter_every", "exploiter_steps")
_ONLY = {
    **dict.fromkeys(("observation", "actions", "rollout"), ("mlp",)),
    **dict.fromkeys(("league", "table_sizes", "mixed", "start", *_POOL_SETTINGS), LEAGUE_POLICIES),
    **dict.fromkeys(("reward", "reward_scale"), ("mlp", "shared", "entity")),
    **dict.fromkeys(("full_games", "teacher", "teacher_steps", "temperature"), ("master",)),
    "read_opponents": ("shared",),
}
_WANTED = {"int_type": "a whole number", "tuple_type": "a list", "dict_type": "a table"}


@cache
def _schema() -> TypeAdapter[Any]:
    types = {name: kind for name, kind in Config.__annotations__.items() if name != "rules"}
    return TypeAdapter(TypedDict("Settings", types))  # type: ignore[operator]


def _validated(settings: dict[str, Any]) -> dict[str, Any]:
    rules = settings["rules"]
    rules = rules if isinstance(rules, Rules) else revised(Rules, None, _table(rules))
    unset = {name: value for name, value in settings.items() if is_unset(value)}
    try:
        return _schema().validate_python(settings) | unset | {"rules": rules}
    except ValidationError as error:
        fault = error.errors()[0]
        kind = TypeError if fault["type"].endswith("_type") else ValueError
        wanted = _WANTED.get(fault["type"], fault["msg"].removeprefix("Input should be "))
        limits = _schema().json_schema()["properties"][fault["loc"][0]]
        span = [limits[key] for key in ("minimum", "ge", "maximum", "le") if key in limits]
        if kind is ValueError and len(span) == 2:
            wanted = f"from {span[0]:.10g} to {span[1]:.10g}"
        name = ".".join(map(str, fault["loc"]))
        raise kind(f"{name} must be {wanted}, but got {fault['input']!r}.") from None


def _table(rules: Any) -> dict[str, Any]:
    if not isinstance(rules, dict):
        raise TypeError(f"rules must be a table, but got {rules!r}.")
    return rules


def read_settings(source: str) -> dict[str, Any]:
    """The settings in a TOML file, or in the preset of that name."""
    presets = {path.stem: path for path in sorted(_PRESETS.glob("*.toml"))}
    path = presets.get(source, Path(source).expanduser())
    if path.suffix == ".toml" and not path.is_file():
        raise ValueError(f"There is no config file {path}. Check the path.")
    if not path.is_file():
        raise ValueError(unknown("config", source, presets) + " Or give the path of a TOML file.")
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is too large for a config, which is at most 100 KB of TOML.")
    try:
        with open_text(path) as file:
            settings = tomllib.loads(file.read())
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise ValueError(f"{path} is not valid TOML in UTF-8: {error}. Mend it there.") from error
    if not settings:
        raise ValueError(f"{path} holds no settings. For the defaults, give no config at all.")
    return settings
