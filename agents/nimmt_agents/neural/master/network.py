"""The master's heads on the entity network's trunk, in numpy or torch."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from nimmt_agents.neural.entity.network import Members, Thoughts, think, trunk_shapes
from nimmt_agents.neural.master.clues import KINDS
from nimmt_agents.neural.master.features import FEATURES


class Verdict(NamedTuple):
    """Values are in units of BULLHEADS, from now to the round's end."""

    logits: Any  # N, actions
    margins: Any  # N, actions: only their differences mean anything
    values: Any  # N, 2: the change in each part of its `standing`


def shapes(width: int) -> dict[str, tuple[int, int]]:
    return trunk_shapes(width, FEATURES) | {
        "card_head": (width, 2),
        "row_head": (width // 2, 2),
        "critic_head": (width, 2),
        "belief_head": (width // 2, sum(KINDS.values())),
    }


class Mind:
    """The network's thoughts on one batch."""

    def __init__(
        self,
        xp: Any,
        weights: Mapping[str, Any],
        groups: Mapping[str, Members],
        relu: Callable[[Any], Any],
    ) -> None:
        self._xp, self._weights, self._groups = xp, weights, groups
        self._thoughts: Thoughts = think(xp, weights, groups, FEATURES, relu)

    def _head(self, group: str, name: str) -> Any:
        return self._groups[group].by_entry(self._thoughts.of(group) @ self._weights[name])

    def values(self) -> Any:
        return self._thoughts.prospects @ self._weights["critic_head"]

    def verdict(self) -> Verdict:
        cards, rows = self._head("card", "card_head"), self._head("row", "row_head")
        by_action = self._xp.concat([cards, rows, 0 * rows[:, :1]], axis=1)  # the last is wait
        return Verdict(by_action[..., 0], by_action[..., 1], self.values())

    def suspicions(self) -> Any:
        """(N, seats, values of all KINDS): what each clue adds to a card's logit for that hand."""
        return self._head("seat", "belief_head")
