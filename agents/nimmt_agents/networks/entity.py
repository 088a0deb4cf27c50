"""The entity network. numpy, torch and JAX all run these lines, and the master is one too.

Each card, row and seat is read alone. Their means form a context, in which each is then scored.
There are no biases, since every member's first feature is a constant.
"""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from nimmt_agents.networks.agent import parts
from nimmt_agents.networks.members import Members, blocks, relu
from nimmt_agents.networks.stored import Stored
from nimmt_env import Rules, View, encoder
from nimmt_env.plumbing import Array

ENTITIES = encoder("entities")
BULLHEADS = 5.0  # the unit of the margins
CHOICES = 16  # actions that name no card, row or seat
_ALL = slice(None)

Features = Mapping[str, Mapping[str, int]]  # by group, the top of each feature, in order


class EntityGroups:
    """The "entities" observation by group: (N, members, features) bytes, not yet divided."""

    features: Features = ENTITIES.features

    def space(self, rules: Rules) -> spaces.Dict:
        sizes = {span.name: span.shape or (1,) for span in ENTITIES.layout(rules)}
        tops = {
            group: np.tile([*named.values()], (*sizes[f"{group}_present"], 1))
            for group, named in self.features.items()
        }
        return spaces.Dict([(g, spaces.Box(0, top, dtype=np.uint8)) for g, top in tops.items()])

    def encode(self, view: View) -> dict[str, Array]:
        return ENTITIES.groups(view)

    @staticmethod
    def trimmed(groups: dict[str, Any], rules: Rules) -> dict[str, Any]:
        """Without the empty seats, unless a rival lies beyond them or an action names one."""
        if rules.cooperative or "seat" in rules.actions:
            return groups
        return groups | {"seat": groups["seat"][:, : rules.players]}


class Heads(NamedTuple):
    """Margins are those expected from now to the round's end, in units of BULLHEADS."""

    logits: Any  # N, actions
    value: Any  # N: the critic's, of the reward that it was trained for
    margin: Any  # N
    margin_by_action: Any  # N, actions: what each adds to it


class EntityPass:
    """One batch through the trunk. `groups` hold whole numbers, in the type of the weights."""

    def __init__(
        self, weights: Mapping[str, Any], groups: Mapping[str, Members], features: Features
    ) -> None:
        self._weights, self._groups, self._xp = weights, groups, groups["table"].xp

        def read(group: str) -> Any:
            scales = groups[group].constant(_scales(*features[group].values()))
            return relu(groups[group].values @ (weights[group] * scales))

        seats = relu(read("seat") @ weights["habits"])
        self._alone = {"card": read("card"), "row": read("row"), "seat": seats}
        means = (groups[group].mean(each) for group, each in self._alone.items())
        self._context = self._layer("context", *means, read("table"))
        own = self._alone["card"] @ weights["card_in_context"]
        in_context = relu(groups["card"].plus(own, self._context @ weights["context_to_card"]))
        self._cards = relu(in_context @ weights["card_verdict"])

    @property
    def size(self) -> int:
        return len(self._context)

    @cached_property
    def _summary(self) -> Any:
        return self._layer("prospects", self._context, self._groups["card"].mean(self._cards))

    def _layer(self, name: str, *inputs: Any) -> Any:
        return relu(self._xp.concat(inputs, axis=1) @ self._weights[name])

    def head(self, group: str, name: str, entries: Any = _ALL, members: slice = _ALL) -> Any:
        """(entries, members, outputs). Rows and seats are put in context only where asked for."""
        weights, by_entry = self._weights, self._groups[group].by_entry
        if group == "card":
            return by_entry(self._cards @ weights[name])[entries, members]
        alone = by_entry(self._alone[group])[entries, members]
        shape, width = alone.shape[:2], alone.shape[2]
        own = (alone.reshape(-1, width) @ weights[f"{group}_in_context"]).reshape(alone.shape)
        hidden = relu(own + (self._context[entries] @ weights[f"context_to_{group}"])[:, None])
        outputs = hidden.reshape(-1, width) @ weights[name]
        return outputs.reshape(*shape, outputs.shape[1])

    def table_head(self, name: str) -> Any:
        """(N, outputs)."""
        return self._summary @ self._weights[name]

    def by_action(self, group: str) -> Any:
        """(N, members, 2): the logit of the action that names each, and what it adds."""
        if group == "table":
            return self.table_head("table_head").reshape(-1, CHOICES, 2)
        return self.head(group, f"{group}_head")

    def heads(self, rules: Rules) -> Heads:
        outputs = [self.by_action(group) for group in (*_named(rules), "table")]
        by_action, critic = self._xp.concat(outputs, axis=1), self.table_head("critic_head")
        by_action = by_action[:, _places(rules, *(each.shape[1] for each in outputs))]
        return Heads(by_action[..., 0], critic[:, 0], critic[:, 1], by_action[..., 1])


@cache
def _scales(*tops: int) -> Array:
    return 1 / np.array(tops, np.float32)[:, None]


@cache
def _named(rules: Rules) -> list[str]:
    """The groups whose members actions name."""
    return [*dict.fromkeys(group for group, _ in ENTITIES.subjects(rules) if group != "table")]


@cache
def _places(rules: Rules, *members: int) -> Array:
    """Of each action, among the members of those groups and then the table's choices."""
    starts = dict(zip([*_named(rules), "table"], np.cumsum([0, *members]), strict=False))
    return np.array([starts[group] + member for group, member in ENTITIES.subjects(rules)])


@cache
def _naming(rules: Rules) -> dict[str, Array]:
    """By group: the actions that name its members, and those members."""
    groups, members = map(np.array, zip(*ENTITIES.subjects(rules), strict=True))
    pairs = np.array([np.arange(len(members)), members])
    return {group: pairs[:, groups == group] for group in dict.fromkeys(groups.tolist())}


class EntityAgent(Stored):
    stateless, version = True, 2
    encoder: Any = EntityGroups()

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        super().__init__(weights, header)
        self.width = weights["card"].shape[1]
        self._require_shapes(weights)
        if header.get("margins"):  # they were trained
            self.values = self._values

    def _require_shapes(self, weights: dict[str, Array]) -> None:
        if {name: array.shape for name, array in weights.items()} != self.shapes(self.width):
            raise ValueError("its weights are not those of its kind of network")

    @classmethod
    def shapes(cls, width: int) -> dict[str, tuple[int, int]]:
        """Of each matrix: its inputs and outputs. Those named after a group read its features."""
        features, narrow, wide = cls.encoder.features, width // 2, 2 * width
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
            "card_head": (width, 2),
            **{f"{group}_head": (narrow, 2) for group in ("row", "seat")},
            "table_head": (width, 2 * CHOICES),
            "critic_head": (width, 2),
        }

    def passes(self, view: View) -> Iterator[EntityPass]:
        self.check(view.rules)
        groups, weights = blocks(self.encoder.encode(view)), self.weights_for(view.rules)
        return (EntityPass(weights, some, self.encoder.features) for some in groups)

    def heads(self, view: View) -> Heads:
        found = (each.heads(view.rules) for each in self.passes(view))
        return Heads(*map(np.concatenate, zip(*found, strict=True)))

    def forward(self, view: View, moving: bool) -> Array:
        """Only the groups that some legal action names are scored."""
        logits, start = np.zeros(view.legal.shape, np.float32), 0
        for trunk in self.passes(view):
            entries = slice(start, start := start + trunk.size)
            for group, (actions, members) in _naming(view.rules).items():
                if view.legal[entries, actions].any():
                    logits[entries, actions] = trunk.by_action(group)[:, members, 0]
        return logits

    def _values(self, view: View) -> Array:
        """(N, actions): the margin that it expects from here to the round's end; inf if illegal."""
        margins = np.full(view.legal.shape, np.inf)
        for entries, part in parts(view, np.arange(len(view))):
            heads = self.heads(part)
            margins[entries] = BULLHEADS * (heads.margin[:, None] + heads.margin_by_action)
        return np.where(view.legal, margins, np.inf)
