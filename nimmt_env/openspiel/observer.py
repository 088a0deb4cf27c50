"""What a player knows, as OpenSpiel asks for it: strings, and tensors of the env's encodings."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyspiel

from nimmt_env.encodings.observations import encoder
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.variants import game_of
from nimmt_env.openspiel import dealing
from nimmt_env.openspiel.node import Node
from nimmt_env.plumbing import Array, whole

_OWN, _ALL = pyspiel.PrivateInfoType.SINGLE_PLAYER, pyspiel.PrivateInfoType.ALL_PLAYERS


def recall(node: Node, seats: Iterable[int], public: bool = True) -> Iterator[str]:
    """A line for each round: all that these seats have been dealt and, if `public`, have seen."""
    for dealt, snapshot in node.rounds:
        rows, hands = dealing.split(node.rules, dealt)
        parts = [f"rows {_cards(rows)}"] * public
        parts += [f"hand {_cards(hands[seat])}" for seat in seats]
        yield " | ".join(parts) + (snapshot.public_history if snapshot and public else "")


def present(node: Node, seats: Iterable[int], public: bool) -> Iterator[str]:
    """The table as it is now. During a deal, that is only the cards dealt so far."""
    if public and (last := node.last):
        yield f"round {len(node.past) + 1} | scores {_numbers(last.state.scores[:, 0])}"
    if not node.snapshot:
        yield [*recall(node, seats, public)][-1]
        return
    state = node.snapshot.state
    if public:
        yield "rows " + " / ".join(map(_cards, state.rows[..., 0]))
        if state.revealed.any():
            yield f"revealed {_numbers(state.revealed[:, 0])}"
        for name, fact in game_of(node.rules).facts(state).items():
            yield f"{name} {_numbers(fact.values.ravel())}"
    yield from (f"hand {_cards(state.hands[seat, :, 0])}" for seat in seats)


def unseen_moves(node: Node, seats: Iterable[int]) -> Iterator[str]:
    for seat in seats if node.chosen else ():
        if node.snapshot and (slot := node.choice(seat)) is not None:
            yield f"seat {seat} has chosen {node.snapshot.spell(seat, slot)}"


def information_state(node: Node, seat: int) -> str:
    return "\n".join([f"seat {seat}", *recall(node, [seat]), *unseen_moves(node, [seat])])


def _cards(cards: Iterable[int]) -> str:
    return " ".join([str(card) for card in cards if card])


def _numbers(values: Array) -> str:
    return " ".join(map(str, values.astype(int).tolist()))


class Observer:
    """OpenSpiel's PyObserver. Only a single player's whole view has a tensor."""

    def __init__(self, rules: Rules, kind: pyspiel.IIGObservationType) -> None:
        self._rules, self._kind = rules, kind
        sizes = {"features": encoder("features").space(rules).shape[0]}
        if kind.perfect_recall:
            sizes["planes"] = encoder("planes").space(rules).shape[0]
            sizes |= {"seat": rules.players, "chosen": game_of(rules).actions}
        self.tensor: Array | None = None
        self.dict: dict[str, Array] = {}
        whole_view = kind.public_info and kind.private_info == _OWN
        self._forgets = whole_view and kind.perfect_recall and rules.last_round != 1
        if whole_view and not self._forgets:
            self.tensor = np.zeros(sum(sizes.values()), np.float32)
            parts = np.split(self.tensor, np.cumsum([*sizes.values()])[:-1])
            self.dict = dict(zip(sizes, parts, strict=True))

    def set_from(self, state: Any, player: int) -> None:
        if self._forgets:
            raise ValueError(
                "Only a game of one round has a tensor with perfect recall. Use the observation "
                "tensor, or the information state's string."
            )
        if self.tensor is None:
            return
        seat, node = self._seat(player), state.node
        self.tensor.fill(0)
        if node.snapshot:
            view = node.snapshot.view(seat)
            for name in self.dict.keys() & {"features", "planes"}:
                self.dict[name][:] = encoder(name).encode(view)[0]
        if self._kind.perfect_recall:
            self.dict["seat"][seat] = 1
            if (slot := node.choice(seat)) is not None:
                self.dict["chosen"][slot] = 1

    def string_from(self, state: Any, player: int) -> str:
        seat, node, kind = self._seat(player), state.node, self._kind
        own = kind.private_info == _OWN
        seats = [seat] if own else range(self._rules.players * (kind.private_info == _ALL))
        lines = (recall if kind.perfect_recall else present)(node, seats, kind.public_info)
        return "\n".join([*[f"seat {seat}"] * own, *lines, *unseen_moves(node, seats)])

    def _seat(self, player: int) -> int:
        return whole("player", player, 0, self._rules.players - 1)
