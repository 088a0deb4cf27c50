"""The "entities" features as groups for a network, and as the flat array of an env."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from nimmt_env.backends import run
from nimmt_env.encodings.entities.counting import Features, stacked
from nimmt_env.encodings.entities.features import features
from nimmt_env.encodings.entities.inputs import inputs, widened
from nimmt_env.encodings.pieces import Piece, PieceEncoder
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import State
from nimmt_env.engine.variants import game_of
from nimmt_env.play.tables import View, a_view
from nimmt_env.plumbing import Array

SEATS = 10  # at every table size. A seat that plays itself is the last


class Entities(PieceEncoder):
    """Besides the flat array, it gives what a network needs to treat like things alike."""

    def __init__(self) -> None:
        super().__init__(_pieces)

    @property
    def features(self) -> dict[str, dict[str, int]]:
        """By group, the top of each feature, in order. They are the same under all rules."""
        return {group: dict(tops) for group, tops in _tops().items()}

    def groups(self, view: View) -> dict[str, Array]:
        """By group, (N, members, features) bytes, not yet divided by their tops."""
        return run(_groups, a_view(view)._state, table_first=True)

    def subjects(self, rules: Rules) -> tuple[tuple[str, int], ...]:
        """By slot action: the group and member that it names, or "table" and a running number."""
        return _subjects(rules)


@cache
def _tops() -> dict[str, dict[str, int]]:
    groups = _features(game_of(Rules()).empty(1))
    return {group: {name: top for name, (_, top) in of.items()} for group, of in groups.items()}


@cache
def _subjects(rules: Rules) -> tuple[tuple[str, int], ...]:
    game = game_of(rules)
    groups = {"row": "row", "seat": "seat"}
    groups |= dict.fromkeys(["card", *game.offered(game.empty(1))], "card")
    subjects: list[tuple[str, int]] = []
    for kind, actions in rules.actions.items():
        group = groups.get(kind, "table")
        first = sum(group == earlier for earlier, _ in subjects)
        subjects += [(group, first + place) for place in range(len(actions))]
        if group == "seat" and rules.cooperative:
            subjects[-1] = group, SEATS - 1
    return tuple(subjects)


def _features(state: State) -> dict[str, Features]:
    return features(np, widened(inputs(state)), state.rules)


def _groups(state: State) -> dict[str, Array]:
    """By group: (members, features, N) bytes."""
    found = {group: stacked(np, of).transpose(1, 0, 2) for group, of in _features(state).items()}
    seats, players = found["seat"], state.rules.players
    empty = state.zeros(SEATS - len(seats), seats.shape[1])
    return found | {"seat": np.concatenate([seats[:players], empty, seats[players:]])}


def _pieces(view: View) -> Iterator[Piece]:
    for group, numbers in run(_groups, view._state, table_first=True).items():
        for values, (name, top) in zip(numbers.T, _tops()[group].items(), strict=True):
            yield Piece(f"{group}_{name}", values[0] if group == "table" else values.T, top)
