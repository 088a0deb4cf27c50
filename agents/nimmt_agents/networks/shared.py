"""The champion's network, which stays as it was released. numpy, torch and JAX run these lines."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nimmt_agents.networks.members import Members, blocks, relu
from nimmt_agents.networks.reading import GROUPS, Reading, check_rules, group_sizes
from nimmt_agents.networks.stored import Stored, linear
from nimmt_env import Rules
from nimmt_env.plumbing import Array


class SharedPass:
    """Each card, row and opponent is read alone. Their means form a context for scoring them."""

    def __init__(self, weights: Mapping[str, Any], groups: Mapping[str, Members]) -> None:
        self._weights, self._groups, self._xp = weights, groups, groups["table"].xp
        cards, rows, opponents, table = (groups[name] for name in GROUPS)
        card, row = self._layer("card", cards.values), self._layer("row", rows.values)
        habits = self._layer("habits", self._layer("opponent", opponents.values))
        row_mean = rows.by_entry(row).mean(axis=1)
        summary = cards.mean(card), row_mean, opponents.mean(habits), table.values
        self._context = self._layer("context", self._xp.concat(summary, axis=1))
        self._cards = self._layer("card_verdict", self._in_context("card", card))
        self._rows = self._in_context("row", row)

    def _layer(self, name: str, inputs: Any) -> Any:
        return relu(linear(self._weights, name, inputs))

    def _in_context(self, group: str, alone: Any) -> Any:
        own = linear(self._weights, f"{group}_in_context", alone)
        shared = linear(self._weights, f"context_to_{group}", self._context)
        return relu(self._groups[group].plus(own, shared))

    def logits(self) -> Any:
        cards = self._groups["card"].by_entry(linear(self._weights, "card_score", self._cards))
        rows = self._groups["row"].by_entry(linear(self._weights, "row_score", self._rows))
        return self._xp.concat([cards, rows, 0 * rows[:, :1]], axis=1)[..., 0]  # the last is wait

    def value(self) -> Any:
        inputs = self._xp.concat([self._context, self._groups["card"].mean(self._cards)], axis=1)
        return linear(self._weights, "critic_value", self._layer("critic", inputs))[:, 0]


class SharedAgent(Stored):
    stateless, rules = True, Rules()

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        super().__init__(weights, header)
        self.encoder = Reading(header["read_opponents"])
        self.width = len(weights["card.bias"])

    @staticmethod
    def shapes(width: int) -> dict[str, tuple[int, int]]:
        """Of each linear layer: its inputs and outputs."""
        sizes, narrow, wide = group_sizes(), width // 2, 2 * width
        return {
            "card": (sizes["card"], width),
            "row": (sizes["row"], narrow),
            "opponent": (sizes["opponent"], width),
            "habits": (width, narrow),
            "context": (width + 2 * narrow + sizes["table"], wide),
            "card_in_context": (width, width),
            "context_to_card": (wide, width),
            "card_verdict": (width, width),
            "card_score": (width, 1),
            "row_in_context": (narrow, narrow),
            "context_to_row": (wide, narrow),
            "row_score": (narrow, 1),
            "critic": (wide + width, width),
            "critic_value": (width, 1),
        }

    @staticmethod
    def groups(observations: Any) -> dict[str, Any]:
        """A batch of `Reading` observations as (N, members, features) arrays or tensors."""
        groups, start = {}, 0
        for group, features in group_sizes().items():
            part = observations[:, start : (start := start + features * GROUPS[group])]
            groups[group] = part.reshape(part.shape[0], features, GROUPS[group]).swapaxes(1, 2)
        return groups

    def check(self, rules: Rules) -> None:
        check_rules(rules)
        super().check(rules)

    def scores(self, observations: Array) -> Array:
        groups = blocks(self.groups(observations))
        return np.concatenate([SharedPass(self.weights, some).logits() for some in groups])
