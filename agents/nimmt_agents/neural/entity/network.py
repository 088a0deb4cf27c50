"""The entity network, on any array namespace `xp`: torch, JAX and numpy all run these lines.

Each card, row and seat is read alone. Their means form a context, in which each is then judged.
There are no biases, since every member's first feature is a constant.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nimmt_env import Rules, encoder
from nimmt_env.plumbing import Array

ENTITIES = encoder("entities")
CHOICES = 16  # actions that name no card, row or seat
BULLHEADS = 5.0  # the unit of the margins
_BLOCK = 256

Tops = Mapping[str, Mapping[str, int]]  # by group, the top of each feature, in order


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


class Trimmed(Members):
    """In numpy, without the places that are empty in every entry."""

    def __init__(self, group: Array) -> None:
        self._places, self._kept = group.shape[1], np.flatnonzero(group[..., 0].any(axis=0))
        super().__init__(np, group[:, self._kept].astype(np.float32))

    def by_entry(self, values: Array) -> Array:
        whole = np.zeros((self._shape[0], self._places, values.shape[1]), np.float32)
        whole[:, self._kept] = super().by_entry(values)
        return whole


def blocks(groups: Mapping[str, Array]) -> Iterator[dict[str, Trimmed]]:
    """Few enough entries at a time to stay in the cache."""
    for start in range(0, len(groups["table"]), _BLOCK):
        yield {name: Trimmed(each[start : start + _BLOCK]) for name, each in groups.items()}


class Thoughts(NamedTuple):
    """The trunk's last layers, for heads to read."""

    prospects: Any  # a line for each entry
    of: Callable[[str], Any]  # from a group's name to a line for each member


class Judgement(NamedTuple):
    logits: Any  # N, actions
    margins: Any  # N, actions: expected to the end of the round, in units of BULLHEADS
    value: Any  # N: the critic's, of the reward that it was trained for


def trunk_shapes(width: int, features: Tops) -> dict[str, tuple[int, int]]:
    """Of each matrix: its inputs and outputs. Those named after a group read its features."""
    narrow, wide = width // 2, 2 * width
    return {
        "card": (len(features["card"]), width),
        **{group: (len(features[group]), narrow) for group in ("row", "seat", "table")},
        "habits": (narrow, narrow),
        "context": (width + 3 * narrow, wide),
        "card_in_context": (width, width),
        "context_to_card": (wide, width),
        "card_verdict": (width, width),
        **{f"{group}_in_context": (narrow, narrow) for group in ("row", "seat")},
        **{f"context_to_{group}": (wide, narrow) for group in ("row", "seat")},
        "prospects": (wide + width, width),
    }


def shapes(width: int) -> dict[str, tuple[int, int]]:
    return trunk_shapes(width, ENTITIES.features) | {
        "card_head": (width, 2),
        **{f"{group}_head": (width // 2, 2) for group in ("row", "seat")},
        "table_head": (width, 2 * CHOICES),
        "critic_head": (width, 2),
    }


def think(
    xp: Any,
    weights: Mapping[str, Any],
    groups: Mapping[str, Members],
    features: Tops,
    relu: Callable[[Any], Any],
) -> Thoughts:
    """`groups` hold the features as whole numbers, in the weights' type."""

    def read(group: str) -> Any:
        scales = 1 / np.array([*features[group].values()], np.float32)[:, None]
        scaled = weights[group] * xp.asarray(scales, dtype=weights[group].dtype)
        return relu(groups[group].values @ scaled)

    def layer(name: str, *inputs: Any) -> Any:
        return relu((xp.concat(inputs, axis=1) if inputs[1:] else inputs[0]) @ weights[name])

    own = {"card": read("card"), "row": read("row"), "seat": layer("habits", read("seat"))}
    context = layer("context", *(groups[g].mean(each) for g, each in own.items()), read("table"))

    def informed(group: str) -> Any:
        advice = context @ weights[f"context_to_{group}"]
        return relu(groups[group].plus(own[group] @ weights[f"{group}_in_context"], advice))

    verdicts = layer("card_verdict", informed("card"))
    prospects = layer("prospects", context, groups["card"].mean(verdicts))
    return Thoughts(prospects, lambda group: verdicts if group == "card" else informed(group))


def judge(
    xp: Any,
    weights: Mapping[str, Any],
    groups: Mapping[str, Members],
    rules: Rules,
    relu: Callable[[Any], Any],
) -> Judgement:
    prospects, of = think(xp, weights, groups, ENTITIES.features, relu)
    named, order = _actions(rules)
    outputs = [xp.reshape(prospects @ weights["table_head"], (-1, CHOICES, 2))]
    outputs += [groups[group].by_entry(of(group) @ weights[f"{group}_head"]) for group in named]
    by_action, critic = xp.concat(outputs, axis=1)[:, order], prospects @ weights["critic_head"]
    return Judgement(by_action[..., 0], by_action[..., 1] + critic[:, 1:], critic[:, 0])


@cache
def _actions(rules: Rules) -> tuple[list[str], Array]:
    """The groups that actions name, and each action's place among the choices and their members."""
    subjects = ENTITIES.subjects(rules)
    sizes = {"table": CHOICES}
    for group, member in subjects:
        sizes[group] = max(sizes.get(group, 0), member + 1)
    starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]), strict=False))
    return list(sizes)[1:], np.array([starts[group] + member for group, member in subjects])
