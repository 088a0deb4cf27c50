"""The "entities" features as groups for a network, and as the flat array of an env."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from nimmt_env.encodings.entities.counting import stacked
from nimmt_env.encodings.entities.features import features
from nimmt_env.encodings.entities.inputs import inputs_of
from nimmt_env.encodings.pieces import TRANSPOSED_AT_ONCE, Piece, PieceEncoder
from nimmt_env.engine.rules import Rules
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
        groups = {}
        for group, (numbers, places) in _numbers(a_view(view)).items():
            shape = len(view), _members(view.rules)[group], len(numbers)
            groups[group] = whole = np.zeros(shape, np.uint8)
            for start in range(0, len(view), TRANSPOSED_AT_ONCE):
                run = slice(start, start + TRANSPOSED_AT_ONCE)
                whole[run, places] = numbers[..., run].copy().T
        return groups

    def subjects(self, rules: Rules) -> tuple[tuple[str, int], ...]:
        """By slot action: the group and member that it names, or "table" and a running number."""
        return _subjects(rules)


def _blank(rules: Rules) -> View:
    return View(game_of(rules).empty(1), 0)


@cache
def _tops() -> dict[str, dict[str, int]]:
    groups = features(np, inputs_of(_blank(Rules()))[0], Rules())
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


@cache
def _members(rules: Rules) -> dict[str, int]:
    cards = sum(group == "card" for group, _ in _subjects(rules))
    return {"card": cards, "row": rules.rows, "seat": SEATS, "table": 1}


def _numbers(view: View) -> dict[str, tuple[Array, Array]]:
    """By group: (features, members, N) bytes, and the places of those members."""
    rules, (seen, cards) = view.rules, inputs_of(view)
    seats = np.array([*range(rules.players), *[SEATS - 1] * rules.cooperative])
    places = {"card": cards, "row": np.arange(rules.rows), "seat": seats, "table": np.arange(1)}
    return {
        group: (stacked(np, each), places[group])
        for group, each in features(np, seen, rules).items()
    }


def _pieces(view: View) -> Iterator[Piece]:
    for group, (numbers, places) in _numbers(view).items():
        whole = np.zeros((len(numbers), _members(view.rules)[group], len(view)), np.uint8)
        whole[:, places] = numbers
        for values, (name, top) in zip(whole, _tops()[group].items(), strict=True):
            yield Piece(f"{group}_{name}", values[0] if group == "table" else values.T, top)
