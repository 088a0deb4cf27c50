"""The shared network in numpy."""

from typing import Any

import numpy as np

from nimmt_agents.neural.shared.reading import (
    GROUPS,
    ROWS,
    SLOTS,
    Reading,
    check_rules,
    group_sizes,
)
from nimmt_agents.neural.stored import Stored
from nimmt_env.plumbing import Array


class Shared(Stored):
    """The numpy twin of `nimmt_training.SharedPolicy`. A test holds the two equal."""

    stateless = True

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        super().__init__(weights, header)
        self.encoder = Reading(header["read_opponents"])
        self.width = len(weights["card.bias"])

    check = staticmethod(check_rules)

    def scores(self, observations: Array) -> Array:
        blocks = np.array_split(observations, -(-len(observations) // 256))  # to stay in the cache
        return np.concatenate([self._scores(block) for block in blocks])

    def _scores(self, observations: Array) -> Array:
        cards, rows, opponents, table = split(observations)
        cards, opponents = (
            group[:, : int(group[..., 0].sum(1).max())] for group in (cards, opponents)
        )

        def each(name: str, group: Array, rectify: bool = True) -> Array:
            flat = self.layer(name, group.reshape(-1, group.shape[-1]), rectify)
            return flat.reshape(*group.shape[:2], flat.shape[-1])

        def mean(values: Array, group: Array) -> Array:
            present = group[:, None, :, 0]
            return (present @ values)[:, 0] / np.maximum(present.sum(axis=-1), 1)

        card, row = each("card", cards), each("row", rows)
        habits = mean(each("habits", each("opponent", opponents)), opponents)
        summary = [mean(card, cards), row.mean(axis=1), habits, table[:, 0]]
        context = self.layer("context", np.concatenate(summary, axis=1))

        def informed(name: str, group: Array) -> Array:
            advice = self.layer(f"context_to_{name}", context, rectify=False)
            return np.maximum(each(f"{name}_in_context", group, False) + advice[:, None], 0)

        scores = np.zeros((len(observations), SLOTS + ROWS + 1), np.float32)
        verdict = each("card_verdict", informed("card", card))
        scores[:, : cards.shape[1]] = each("card_score", verdict, False)[..., 0]
        scores[:, SLOTS:-1] = each("row_score", informed("row", row), False)[..., 0]
        return scores


def split(observations: Any) -> list[Any]:
    """A batch of `Reading` observations as four (N, members, features) arrays or tensors."""
    groups, start = [], 0
    for group, features in group_sizes().items():
        part = observations[:, start : (start := start + features * GROUPS[group])]
        groups.append(part.reshape(len(part), features, GROUPS[group]).swapaxes(1, 2))
    return groups
