"""From what a seat knows to a state of OpenSpiel's in which it knows just that."""

from typing import Any

import numpy as np

from nimmt_env.engine.state import Phase
from nimmt_env.openspiel import dealing
from nimmt_env.openspiel.node import Node, actions_of
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array


def resample(state: Any, seat: int, rng: np.random.Generator) -> Any:
    """A state that `seat` cannot tell from this one. Nothing else of this one is read."""
    node: Node = state.node
    other = state.get_game().new_initial_state()
    other.follow(actions_of(node.past))
    if not node.snapshot:
        other.follow(card - 1 for card in dealing.redeal(node.rules, node.deal.cards, seat, rng))
        return other
    retrace(other, node.snapshot.view(seat), rng)
    for each in node.snapshot.deciders[: len(node.chosen)]:
        other.apply_action(node.choice(seat) if each == seat else rng.choice(other.legal_actions()))
    return other


def retrace(state: Any, view: View, rng: np.random.Generator) -> None:
    """Deal and play the round of a lone `view` on a `state` that is about to deal it.

    The hidden cards are drawn at random. No seat has committed its next move.
    """
    if own := sorted(view.rules.actions.keys() - {"card", "row", "wait", "flip"}):
        raise ValueError(
            f"A View does not tell who made a {own[0]} move, so no OpenSpiel state can be found "
            "for it. Resampling and to_agent need a rule without moves of its own."
        )
    seat = int(view.seat[0])
    played, took = (np.roll(each[0], seat, 1) for each in (view.history.played, view.history.took))
    held = view.sample(rng, backend="numpy").hands[0] if view.hand.any() else played.T[:, :0]
    hands = np.sort(np.concatenate([played.T, held], axis=1))
    flips = np.roll(view.extras.get("flip_turn", 0 * view.scores)[0], seat)
    try:
        state.follow((np.append(view.history.opening[0, :, 0], hands[hands > 0]) - 1).tolist())
        for turn, cards in enumerate(played[played.any(axis=1)]):
            state.follow(_slots(state.node, cards, flips == turn + 1))
            while (row := _row(state.node, turn, took[turn])) is not None:
                state.follow([row])
        found = state.node.last.view(seat)
    except (ValueError, AttributeError):
        found = None
    if found is None or _visible_bytes(found) != _visible_bytes(view):
        raise ValueError(
            "This game did not begin with a fresh deal, so no OpenSpiel state has its history. "
            "Play whole games, and not from a position."
        )


def _slots(node: Node, cards: Array, flipped: Array) -> list[int]:
    assert node.snapshot
    places = (node.snapshot.state.hands[..., 0] == cards[:, None]).argmax(axis=1)
    kinds = ("flip" if each else "card" for each in flipped)
    return [node.rules.actions[kind][place] for kind, place in zip(kinds, places, strict=True)]


def _row(node: Node, turn: int, took: Array) -> int | None:
    """The action with which the seat that must choose a row came to take the rows that it did."""
    if not (node.snapshot and node.snapshot.phase == Phase.ROW):
        return None
    seat, rows = node.player, np.flatnonzero(took[node.player])
    for action in (node.rules.actions["row"][row] for row in rows):
        if len(rows) == 1:
            return action
        after = node.child(action).last
        if after and np.array_equal(after.view(seat).history.took[0, turn, 0], took[seat]):
            return action
    return None


def _visible_bytes(view: View) -> list[bytes]:
    known = view.round, view.turn, view.phase, view.hand, view.rows, view.scores
    return [each.tobytes() for each in (*known, view.history.opening, *view.extras.values())]
