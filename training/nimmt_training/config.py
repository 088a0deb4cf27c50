"""Everything that defines a training run."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from numbers import Integral
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictBool, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from nimmt_agents.networks import Reading, Training
from nimmt_env import Rules, action_encoding, load_agent, reward_function
from nimmt_env.plumbing import float_sum, one_of, revised
from nimmt_training import user_code

DEFAULT_MINUTES = 1.75
POLICIES = "mlp", "shared", "entity", "master"
DERIVED = "width", "learning_rate", "reward_scale", "schedule", "normalize_advantage"
_CODE = {"policy": POLICIES, "loss": ("ppo",), "observation": ("features", "planes", "entities")}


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
    """The defaults train a small MLP against `greedy` in under two minutes.

    Those of DERIVED depend on other settings, and are None until the config is `resolved`.
    """

    rules: Rules = field(default_factory=Rules)
    opponents: Names = ("greedy",)  # one for all the other seats, or one for each
    seed: Annotated[Whole, Field(ge=0)] = 0
    steps: Count | None = None  # the run ends after so many of the learner's decisions,
    minutes: Minutes | None = None  # or so long; with neither, after DEFAULT_MINUTES
    trainer: str = "torch"  # or "jax", for policy="entity"
    device: str = "cpu"  # torch's, or "auto"
    threads: Annotated[Count, Field(le=256)] = 1  # above 1, also that many rollout workers

    # Each of these three is a name of ours, "file.py:attribute", "module:attribute" or an object.
    policy: Any = "mlp"
    observation: Any = "features"
    loss: Any = "ppo"
    policy_kwargs: Mapping[str, Any] = field(default_factory=dict)
    width: Annotated[Whole, Field(ge=2, le=4096)] | None = None
    actions: str = "slot"
    start: str | None = None  # an agent whose weights to begin from
    read_opponents: StrictBool = True  # of policy="shared"
    temperature: Share = 0.5  # at which an exported master plays. It learns at 1

    reward: str | None = None  # the env's default
    reward_scale: Scale | None = None
    tables: Annotated[Whole, Field(ge=2, le=1_000_000)] = 1024
    rollout: Annotated[Count, Field(le=10_000)] = 10  # turns at each, on average, in an update
    batch_size: Annotated[Whole, Field(ge=2)] = 1024
    epochs: Annotated[Count, Field(le=100)] = 2
    learning_rate: Annotated[Real, Field(ge=1e-9, le=1)] | None = None
    entropy: Share = 0.01
    schedule: str | None = None  # of those two
    gamma: Share = 1.0
    gae_lambda: Share = 0.7
    clip_range: Annotated[Real, Field(ge=1e-3, le=1)] = 0.2
    normalize_advantage: StrictBool | None = None
    teacher: str | None = None  # an agent whose policy it distils at first,
    teacher_steps: Count = 4_000_000  # less and less until then

    league: Mapping[str, Weight] = field(default_factory=dict)  # by default, the opponents
    variants: Mapping[str, Weight] = field(default_factory=dict)  # by default, that of the rules
    table_sizes: tuple[Annotated[Whole, Field(ge=1, le=10)], ...] = ()  # drawn evenly
    full_games: Share = 0.0  # of the rounds, those in games to 66 whatever the rules' length
    mixed: Share = 0.3  # of the tables, those at which each seat is drawn alone
    off_policy: Mapping[str, Share] = field(default_factory=dict)  # shares of the tables, by agent
    snapshot_every: Count = 3_000_000
    exploiter_every: Count = 20_000_000
    exploiter_steps: Count = 1_000_000

    evaluate_every: Count = 1_000_000  # against the opponents
    evaluate_deals: Annotated[Whole, Field(ge=2, le=1_000_000)] = 1000
    checkpoint_every: Count = 1_000_000  # and also by the clock, and at each evaluation
    keep_every: Count | None = None  # steps between the agent files that are kept

    def __post_init__(self) -> None:
        vars(self).update(_validated(vars(self)))
        for setting in ("league", "variants", "off_policy"):
            weights = getattr(self, setting)
            vars(self)[setting] = {name: weight for name, weight in weights.items() if weight}
            if weights and not getattr(self, setting) and setting != "off_policy":
                raise ValueError(f"{setting} needs a member with a weight above 0.")
        if float_sum(self.off_policy.values()) > 1:
            raise ValueError(
                "off_policy gives shares of the tables, which must add up to at most 1."
            )
        for name, ours in _CODE.items():
            user_code.check(name, getattr(self, name), ours)
        action_encoding(self.actions)
        reward_function(self.reward, self.rules)
        one_of("schedule", self.schedule or "linear", ("linear", "sqrt", "constant"))
        if one_of("trainer", self.trainer, ("torch", "jax")) == "jax" and self.policy != "entity":
            raise ValueError(
                "trainer='jax' trains only policy='entity'. Set that, or use the preset jax."
            )
        self._refuse_unused()
        games = [each for sizes in self.games.values() for each in sizes]
        for rules in games if self.policy == "shared" else ():
            Reading().space(rules)
        if self.policy == "mlp" and "observation" in self.code:
            raise ValueError("An encoder of your own needs a module of your own, as policy=.")
        if self.teacher and self.actions != "slot":
            raise ValueError("A teacher needs the default slot actions. Leave out actions.")
        for players in set(self.table_sizes) - {each.players for each in games}:
            replace(games[0], players=players)
        for rules in games if self.full_games else ():
            if not (self.variants and rules.cooperative):
                replace(rules, target=66, rounds=None)

    def _refuse_unused(self) -> None:
        changed = {name for name in vars(self) if getattr(self, name) != getattr(Config, name, {})}
        changed -= {"reward_scale"} if self.reward_scale == 0.2 else set()
        kind = "own" if "policy" in self.code else self.policy
        for name in changed & _ONLY.keys():
            if kind not in _ONLY[name]:
                named = (f"policy='{each}'" if each in POLICIES else _OWN for each in _ONLY[name])
                remedy = "Leave it out, or switch."
                raise ValueError(f"{name} applies only to {' or '.join(named)}. {remedy}")
        for name in changed & _TORCH_ONLY if self.trainer == "jax" else ():
            raise ValueError(f"{name} applies only to trainer='torch'. Leave it out, or switch.")

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of an earlier release lacks the newer settings."""
        vars(self).update(vars(Config(**state)))

    @property
    def code(self) -> dict[str, Any]:
        """The user's own policy, observation and loss, where they gave one. None of it is run."""
        given = {name: getattr(self, name) for name in _CODE}
        return {name: each for name, each in given.items() if each not in _CODE[name]}

    @property
    def agent_code(self) -> dict[str, Any]:
        """The part of `code` that its agent needs."""
        return {name: each for name, each in self.code.items() if name != "loss"}

    @property
    def games(self) -> dict[str, list[Rules]]:
        """By variant, its rules at each of the table sizes that it allows, the smallest first."""
        sizes, allowed = sorted(self.table_sizes or [self.rules.players]), Rules.variants()
        if not self.variants:
            return {self.rules.variant: [replace(self.rules, players=n) for n in sizes]}
        if self.rules.variant not in self.variants:
            raise ValueError(
                f"variants must include {self.rules.variant}, in which the run is evaluated. Or "
                "set variant to one of them."
            )
        fitting = {
            name: [n for n in sizes if n in allowed[one_of("variant", name, allowed)]] or sizes
            for name in self.variants
        }
        return {
            name: [replace(self.rules, variant=name, players=n) for n in players]
            for name, players in fitting.items()
        }

    def training(self, steps: int | None) -> Training:
        """What its agent records."""
        others = tuple(name for name in self.variants if name != self.rules.variant)
        return Training(self.rules, self.seed, steps, others)

    @property
    def needs_scores(self) -> bool:
        """The best play depends on the scores."""
        return self.reward == "win" or self.rules.target is not None or self.full_games > 0

    def resolved(self) -> "Config":
        """With the values that it trains with."""
        entity, master, start = self.policy == "entity", self.policy == "master", None
        if self.start and self.width is None and "policy" not in self.code:
            start = load_agent(self.start)
        derived: dict[str, Any] = {
            "width": getattr(start, "width", 64),
            "learning_rate": 2e-4 if self.start else 4e-3 if entity else 2e-3,
            # A win then has about the spread of a round's scaled bullheads.
            "reward_scale": 4.0 if self.reward == "win" else 0.2,
            "schedule": "sqrt" if master else "linear",
            "normalize_advantage": not master,
        }
        return replace(self, **{k: v for k, v in derived.items() if getattr(self, k) is None})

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
        """For JSON. An object of the user's is given by its name."""
        names = {name: user_code.name_of(each) for name, each in self.code.items()}
        return vars(self) | {"rules": self.rules.to_dict()} | names

    @staticmethod
    def from_dict(stored: Mapping[str, Any]) -> "Config":
        """What `to_dict` gave. It runs no house rule's code: see `Rules.from_dict`."""
        return Config(**{**stored, "rules": Rules.from_dict(_table(stored.get("rules", {})))})


Config.__module__ = "nimmt_training"  # so that no pickle stores a private path
_OWN = "a module of your own"
_ONLY = {
    **dict.fromkeys(("observation", "actions"), ("mlp", "own")),
    **dict.fromkeys(("reward", "reward_scale"), ("mlp", "shared", "entity", "own")),
    "start": ("shared", "entity", "master", "own"),  # an MLP's file has no critic
    "policy_kwargs": ("own",),
    "read_opponents": ("shared",),
    **dict.fromkeys(("temperature", "off_policy"), ("master",)),
}
_TORCH_ONLY = {"device", "loss", "rollout", "teacher", "full_games", "variants"}
_WANTED = {
    "int_type": "a whole number",
    "tuple_type": "a list",
    "dict_type": "a table, as in {a=1}",
}


@cache
def _schema() -> TypeAdapter[Any]:
    types = {name: kind for name, kind in Config.__annotations__.items() if name != "rules"}
    return TypeAdapter(TypedDict("Settings", types))  # type: ignore[operator]


def _validated(settings: dict[str, Any]) -> dict[str, Any]:
    rules = settings["rules"]
    rules = rules if isinstance(rules, Rules) else revised(Rules, None, _table(rules))
    try:
        as_stored = json.loads(json.dumps(settings["policy_kwargs"]))
    except TypeError as error:
        raise TypeError(f"policy_kwargs is stored with the run, as JSON: {error}.") from None
    try:
        return _schema().validate_python(settings | {"policy_kwargs": as_stored}) | {"rules": rules}
    except ValidationError as error:
        fault = error.errors()[0]
        kind = TypeError if fault["type"].endswith("_type") else ValueError
        wanted = _WANTED.get(fault["type"], fault["msg"].removeprefix("Input should be "))
        limits = _schema().json_schema()["properties"][fault["loc"][0]]
        limits = limits.get("anyOf", [limits])[0]
        span = [limits[key] for key in ("minimum", "ge", "maximum", "le") if key in limits]
        if kind is ValueError and len(span) == 2:
            wanted = f"from {span[0]:.10g} to {span[1]:.10g}"
        name = ".".join(map(str, fault["loc"]))
        if hasattr(fault["input"], "act") or callable(fault["input"]):
            name, wanted = str(fault["loc"][0]), "a spec, such as agent.npz,policy=mine.py:Net"
        raise kind(f"{name} must be {wanted}, but got {fault['input']!r}.") from None


def _table(rules: Any) -> dict[str, Any]:
    if not isinstance(rules, dict):
        raise TypeError(f"rules must be a table, but got {rules!r}.")
    return rules
