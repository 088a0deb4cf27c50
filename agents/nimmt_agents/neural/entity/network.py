"""The entity network, on any array namespace `xp`: torch, JAX and numpy all run these lines.

Each card, row and seat is read alone. Their means form a context, in which each is then judged.
There are no biases, since every member's first feature is a constant.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nimmt_env import Rules, encoder
from nimmt_env.plumbing import Array

ENTITIES = encoder("entities")
CHOICES = 16  # actions that name no card, row or seat
BULLHEADS = 5.0  # the unit of the margins


class Members:
    """One group of a batch. A subclass may skip the members that are not there."""

    def __init__(self, xp: Any, group: Any) -> None:
        """`group` is (N, members, features)."""
        self._xp, self._shape = xp, tuple(group.shape[:2])
        self.values = xp.reshape(group, (-1, group.shape[2]))
        present = group[:, None, :, 0]
        counts = xp.sum(present, axis=2, keepdims=True)
        self._shares = present / (counts + (counts == 0))

    def by_entry(self, values: Any) -> Any:
        """From a line for each member to (N, members, any)."""
        return self._xp.reshape(values, (*self._shape, values.shape[1]))

    def _dense(self, values: Any) -> Any:
        return Members.by_entry(self, values)

    def mean(self, values: Any) -> Any:
        return (self._shares @ self._dense(values))[:, 0]

    def plus(self, values: Any, of_entries: Any) -> Any:
        """Each member's values, plus those of its entry."""
        return self._xp.reshape(self._dense(values) + of_entries[:, None], values.shape)


class Judgement(NamedTuple):
    logits: Any  # N, actions
    margins: Any  # N, actions: expected to the end of the round, in units of BULLHEADS
    value: Any  # N: the critic's, of the reward that it was trained for


def shapes(width: int) -> dict[str, tuple[int, int]]:
    """Of each matrix: its inputs and outputs. Those named after a group read its features."""
    sizes = {group: len(features) for group, features in ENTITIES.features.items()}
    narrow, wide = width // 2, 2 * width
    return {
        "card": (sizes["card"], width),
        **{group: (sizes[group], narrow) for group in ("row", "seat", "table")},
        "habits": (narrow, narrow),
        "context": (width + 3 * narrow, wide),
        "card_in_context": (width, width),
        "context_to_card": (wide, width),
        "card_verdict": (width, width),
        **{f"{group}_in_context": (narrow, narrow) for group in ("row", "seat")},
        **{f"context_to_{group}": (wide, narrow) for group in ("row", "seat")},
        "prospects": (wide + width, width),
        "card_head": (width, 2),
        **{f"{group}_head": (narrow, 2) for group in ("row", "seat")},
        "table_head": (width, 2 * CHOICES),
        "critic_head": (width, 2),
    }


def judge(
    xp: Any,
    weights: Mapping[str, Any],
    groups: Mapping[str, Members],
    rules: Rules,
    relu: Callable[[Any], Any],
) -> Judgement:
    """`groups` hold the features as whole numbers, in the weights' type."""

    def read(group: str) -> Any:
        scales = xp.asarray(_scales(group), dtype=weights[group].dtype, copy=True)
        return relu(groups[group].values @ (weights[group] * scales))

    def layer(name: str, *inputs: Any) -> Any:
        return relu((xp.concat(inputs, axis=1) if inputs[1:] else inputs[0]) @ weights[name])

    own = {"card": read("card"), "row": read("row"), "seat": layer("habits", read("seat"))}
    context = layer("context", *(groups[g].mean(each) for g, each in own.items()), read("table"))

    def informed(group: str) -> Any:
        advice = context @ weights[f"context_to_{group}"]
        return relu(groups[group].plus(own[group] @ weights[f"{group}_in_context"], advice))

    verdicts = layer("card_verdict", informed("card"))
    prospects = layer("prospects", context, groups["card"].mean(verdicts))
    named, order = _actions(rules)
    outputs = [xp.reshape(prospects @ weights["table_head"], (-1, CHOICES, 2))]
    for group in named:
        judged = verdicts if group == "card" else informed(group)
        outputs.append(groups[group].by_entry(judged @ weights[f"{group}_head"]))
    by_action, critic = xp.concat(outputs, axis=1)[:, order], prospects @ weights["critic_head"]
    return Judgement(by_action[..., 0], by_action[..., 1] + critic[:, 1:], critic[:, 0])


@cache
def _scales(group: str) -> Array:
    return 1 / np.array([*ENTITIES.features[group].values()], np.float32)[:, None]


@cache
def _actions(rules: Rules) -> tuple[list[str], Array]:
    """The groups that actions name, and each action's place among the choices and their members."""
    subjects = ENTITIES.subjects(rules)
    sizes = {"table": CHOICES}
    for group, member in subjects:
        sizes[group] = max(sizes.get(group, 0), member + 1)
    starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]), strict=False))
    return list(sizes)[1:], np.array([starts[group] + member for group, member in subjects])
