"""OpenSpiel's state in each of the two forms, as a pointer to a node of the tree."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from operator import contains
from typing import Any

import numpy as np
import pyspiel

from nimmt_env.engine.variants import game_of
from nimmt_env.openspiel import observer, retracing
from nimmt_env.openspiel.node import CHANCE, TERMINAL, Node, actions_of
from nimmt_env.plumbing import whole

_SIMULTANEOUS = int(pyspiel.PlayerId.SIMULTANEOUS)


class State(pyspiel.State):
    """Of `python_nimmt_turns`."""

    def __init__(self, game: Any, node: Node) -> None:
        super().__init__(game)
        self.node = node  # all that OpenSpiel has to copy for a clone

    def current_player(self) -> int:
        return self.node.player

    def is_terminal(self) -> bool:
        return self.node.player == TERMINAL

    # OpenSpiel would answer these two itself, by several calls from C++ back into Python.

    def is_chance_node(self) -> bool:
        return self.node.player == CHANCE

    def is_simultaneous_node(self) -> bool:
        return self.current_player() == _SIMULTANEOUS

    # In these three it would give a seat the actions of whoever is to move, chance included, and
    # write a deal's cards past the end of the seat's mask.

    def legal_actions(self, player: int | None = None) -> list[int]:
        mover = self.current_player()
        if player is None or player == mover:
            return list(self._legal_actions(mover))
        seat = whole("player", player, 0, self.node.rules.players - 1)
        return list(self._legal_actions(seat)) if mover == _SIMULTANEOUS else []

    def legal_actions_mask(self, player: int | None = None) -> list[int]:
        player, rules = self.current_player() if player is None else player, self.node.rules
        mask = [0] * (rules.deck if player == CHANCE else game_of(rules).actions)
        for action in self.legal_actions(player):
            mask[action] = 1
        return mask

    def string_to_action(self, player: Any = None, string: str | None = None) -> int:
        if string is None:
            player, string = None, player
        player = self.current_player() if player is None else player
        moves = {self._action_to_string(player, each): each for each in self.legal_actions(player)}
        if string not in moves:
            raise ValueError(f"{string!r} is not legal here. Player {player} has {[*moves]}.")
        return moves[string]

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if self.node.player != CHANCE:
            raise ValueError("No card is being dealt. Ask is_chance_node() first.")
        return list(zip(self.node.actions, self.node.deal.probs, strict=True))

    def _legal_actions(self, player: int) -> Sequence[int]:
        return self.node.actions

    def _apply_action(self, action: int) -> None:
        self.node = self.node.child(action)

    def _apply_actions(self, actions: list[int]) -> None:
        raise ValueError("In python_nimmt_turns one seat moves at a time: use apply_action.")

    def _action_to_string(self, player: int, action: int) -> str:
        if player == CHANCE:
            return f"deal {action + 1}"
        snapshot = self.node.snapshot
        if snapshot and player in snapshot.deciders and action in snapshot.legal[player]:
            return snapshot.spell(player, action)
        return "wait" if action == game_of(self.node.rules).wait else f"slot {action}"

    def returns(self) -> list[float]:
        node = self.node
        if node.snapshot and node.player == TERMINAL:
            return [0 - margin for margin in node.snapshot.margins]
        return [0.0] * node.rules.players

    def resample_from_infostate(self, player_id: int, sampler: Callable[[], float]) -> "State":
        seat = whole("player", player_id, 0, self.num_players() - 1)
        return retracing.resample(self, seat, np.random.default_rng(int(sampler() * 2**53)))

    def follow(self, actions: Iterable[int]) -> None:
        """Apply actions in the order of `python_nimmt_turns`."""
        for action in actions:
            self.apply_action(action)

    def __str__(self) -> str:
        node, seats = self.node, range(self.num_players())
        return "\n".join([*observer.recall(node, seats), *observer.unseen_moves(node, seats)])

    def __deepcopy__(self, memo: object) -> "State":
        return self.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.get_game(), self.node)


class SimultaneousState(State):
    """Of `python_nimmt`. While one seat chooses a row, the others' one legal action is wait."""

    def current_player(self) -> int:
        return _SIMULTANEOUS if self.node.player >= 0 else self.node.player

    def _legal_actions(self, player: int) -> Sequence[int]:
        if not self.node.snapshot or self.node.player == TERMINAL:
            return self.node.actions
        if not 0 <= player < len(self.node.snapshot.legal):
            raise ValueError("All seats move at once: ask for legal_actions(player) of each.")
        return self.node.snapshot.legal[player]

    def _apply_action(self, action: int) -> None:
        if self.node.player >= 0:
            raise ValueError("All seats move at once: use apply_actions, with one for each.")
        super()._apply_action(action)

    def _apply_actions(self, actions: list[int]) -> None:
        node, snapshot = self.node, self.node.snapshot
        if not snapshot or node.player == TERMINAL:
            raise ValueError("No seat has a move now. Ask is_simultaneous_node() first.")
        legal = [list(slots) for slots in snapshot.legal]
        if len(actions) != len(legal) or not all(map(contains, legal, actions)):
            raise ValueError(f"The actions {actions} are not legal. By seat, choose from {legal}.")
        self.node = node.moved(snapshot, tuple(actions))

    def follow(self, actions: Iterable[int]) -> None:
        for action in (stream := iter(actions)):
            if snapshot := self.node.snapshot:
                chosen = action, *islice(stream, len(snapshot.deciders) - 1)
                self.apply_actions(snapshot.joined(chosen))
            else:
                self.apply_action(action)


def _unpickle(game: Any, node: Node) -> State:
    (state := game.new_initial_state()).follow([*actions_of(node.rounds), *node.chosen])
    return state
