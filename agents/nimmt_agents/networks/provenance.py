"""What a network was trained with, and so which games it may play."""

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

from nimmt_env import Rules
from nimmt_env.plumbing import plural

# Players, rounds and target are left free: one network is meant to be measured across them.
_GAME = "variant", "cards", "rows", "row_size", "hand_size", "bullheads"


@dataclass(frozen=True)
class Training:
    """The seed and the steps are None where they are not known."""

    rules: Rules
    seed: int | None
    steps: int | None
    variants: tuple[str, ...] = ()  # any more that it was trained in

    def __post_init__(self) -> None:
        if self.seed is not None:  # JSON cannot hold numpy's integers
            object.__setattr__(self, "seed", int(self.seed))

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        rules, variants = Rules.from_dict(stored["rules"]), tuple(stored.get("variants", ()))
        return cls(rules, stored["seed"], stored["steps"], variants)

    @property
    def version(self) -> int:
        """Of the first agent file that can hold it."""
        return 6 if self.variants else 4

    def to_dict(self) -> dict[str, Any]:
        stored = {"rules": self.rules.to_dict(), "seed": self.seed, "steps": self.steps}
        return stored | ({"variants": self.variants} if self.variants else {})

    def shared(self) -> Self:
        """Without the folders of its house rules, which are their author's business."""
        rules = self.rules.to_dict() | {"variant": _without_folder(self.rules.variant)}
        others = tuple(map(_without_folder, self.variants))
        return replace(self, rules=Rules.from_dict(rules), variants=others)

    def check(self, rules: Rules) -> None:
        """Refuse another variant, board or card values, and row choices that it has never made."""
        names = [*_GAME, "row_choice"] if self.rules.row_choice == "cheapest" else [*_GAME]
        known = (_identity(str(each)) for each in (self.rules.variant, *self.variants))
        if _identity(str(rules.variant)) in known:
            names = [name for name in names if name != "variant"]
        if differing := [n for n in names if getattr(rules, n) != getattr(self.rules, n)]:
            own, asked = (
                ", ".join(f"{name}={getattr(each, name)!r}" for name in differing)
                for each in (self.rules, rules)
            )
            if self.variants and "variant" in differing:
                own += f" and {plural(len(self.variants), 'more variant')}"
            raise ValueError(
                f"This model was trained with {own}, but this game has {asked}. Play it under its "
                "own rules. To see how it does under these, add ,any_rules=true to its name."
            )


def _without_folder(variant: str) -> str:
    return re.split(r"[/\\]", variant)[-1]


@cache
def _identity(variant: str) -> str:
    """A house rule's file or module, and its class. It may lie anywhere."""
    return _without_folder(variant).replace(".py:", ":")
