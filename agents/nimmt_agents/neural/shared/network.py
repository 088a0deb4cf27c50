"""The shared network in numpy."""

from typing import Any

import numpy as np

from nimmt_agents.neural.shared.reading import (
    GROUPS,
    SLOTS,
    Reading,
    check_rules,
    group_sizes,
)
from nimmt_agents.neural.stored import Stored, relu
from nimmt_env import Rules
from nimmt_env.plumbing import Array


class Shared(Stored):
    """The numpy twin of `nimmt_training.SharedPolicy`. A test holds the two equal."""

    stateless = True

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        super().__init__(weights, header)
        self.encoder = Reading(header["read_opponents"])
        self.width = len(weights["card.bias"])

    def check(self, rules: Rules) -> None:
        check_rules(rules)
        super().check(rules)

    def scores(self, observations: Array) -> Array:
        blocks = np.array_split(observations, -(-len(observations) // 256))  # to stay in the cache
        return np.concatenate([self.judge(np, *map(_trimmed, split(block))) for block in blocks])

    def judge(self, xp: Any, cards: Array, rows: Array, opponents: Array, table: Array) -> Array:
        """In the array namespace `xp`. Empty places at the end of a group may be left out."""

        def each(name: str, group: Array, rectify: bool = True) -> Array:
            flat = self.layer(name, group.reshape(-1, group.shape[-1]), rectify)
            return flat.reshape(*group.shape[:2], flat.shape[-1])

        def mean(values: Array, group: Array) -> Array:
            present = group[:, None, :, 0]
            return (present @ values)[:, 0] / xp.maximum(present.sum(axis=-1), 1)

        card, row = each("card", cards), each("row", rows)
        habits = mean(each("habits", each("opponent", opponents)), opponents)
        summary = [mean(card, cards), row.mean(axis=1), habits, table[:, 0]]
        context = self.layer("context", xp.concatenate(summary, axis=1))

        def informed(name: str, group: Array) -> Array:
            advice = self.layer(f"context_to_{name}", context, rectify=False)
            return relu(each(f"{name}_in_context", group, False) + advice[:, None])

        verdict = each("card_verdict", informed("card", card))
        by_card = each("card_score", verdict, False)[..., 0]
        by_row = each("row_score", informed("row", row), False)[..., 0]
        blank = xp.zeros((len(cards), SLOTS), np.float32)
        return xp.concatenate([by_card, blank[:, cards.shape[1] :], by_row, blank[:, :1]], axis=1)


def _trimmed(group: Array) -> Array:
    """A member's first feature is above 0 if it is there."""
    return group[:, : (group[..., 0] > 0).sum(axis=1).max()]


def split(observations: Any) -> list[Any]:
    """A batch of `Reading` observations as four (N, members, features) arrays or tensors."""
    groups, start = [], 0
    for group, features in group_sizes().items():
        part = observations[:, start : (start := start + features * GROUPS[group])]
        groups.append(part.reshape(len(part), features, GROUPS[group]).swapaxes(1, 2))
    return groups
