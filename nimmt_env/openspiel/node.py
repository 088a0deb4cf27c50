"""A node of the game's tree, in which the seats commit their moves one after another."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import pyspiel

from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase
from nimmt_env.openspiel.dealing import Cards, Deal, split
from nimmt_env.openspiel.snapshots import Slots, Snapshot, Stepper, stepper_of
from nimmt_env.plumbing import require_version

VERSION = 1  # of a serialised state
CHANCE, TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)


class Round(NamedTuple):
    dealt: Cards
    snapshot: Snapshot | None  # the latest, once the deal is whole


class Node:
    """It never changes, so clones share it. With `children`, it keeps those that it has made."""

    __slots__ = ("actions", "children", "chosen", "deal", "past", "player", "snapshot", "stepper")

    def __init__(
        self,
        stepper: Stepper,
        past: tuple[Round, ...] = (),
        deal: Deal | None = None,
        snapshot: Snapshot | None = None,
        chosen: Slots = (),
    ) -> None:
        self.stepper, self.past, self.snapshot = stepper, past, snapshot
        self.deal = deal or Deal.begun(stepper.rules)
        self.chosen = chosen  # unseen, by the first of the snapshot's deciders
        self.children: dict[int, Node] | None = None
        if not snapshot:
            self.player, self.actions = CHANCE, self.deal.actions()
        elif snapshot.deciders:
            self.player = snapshot.deciders[len(chosen)]
            self.actions = snapshot.legal[self.player]
        else:
            self.player, self.actions = TERMINAL, ()

    def memoized(self) -> Self:
        """An equal node that keeps the tree beneath it, for those who walk it many times."""
        clone = type(self)(self.stepper, self.past, self.deal, self.snapshot, self.chosen)
        clone.children = {}
        return clone

    @property
    def rules(self) -> Rules:
        return self.stepper.rules

    @property
    def rounds(self) -> tuple[Round, ...]:
        return *self.past, Round(self.deal.cards, self.snapshot)

    @property
    def last(self) -> Snapshot | None:
        """The table as it is, or during a deal as the round before ended."""
        return self.snapshot or (self.past[-1].snapshot if self.past else None)

    def choice(self, seat: int) -> int | None:
        """The move that `seat` has committed, and that the others have yet to see."""
        deciders = self.snapshot.deciders if self.snapshot else ()
        return dict(zip(deciders, self.chosen, strict=False)).get(seat)

    def child(self, action: int) -> "Node":
        if self.children and action in self.children:
            return self.children[action]
        if action not in self.actions:
            raise ValueError(f"Action {action} is not legal here. Choose from {[*self.actions]}.")
        if not (snapshot := self.snapshot):
            child = self._dealt(self.deal.after(action, self.stepper.rules))
        elif len(chosen := (*self.chosen, action)) < len(snapshot.deciders):
            child = Node(self.stepper, self.past, self.deal, snapshot, chosen)
        else:
            child = self.moved(snapshot, snapshot.joined(chosen))
        if self.children is not None:
            self.children[action], child.children = child, {}
        return child

    def _dealt(self, deal: Deal) -> "Node":
        if deal.probs:
            return Node(self.stepper, self.past, deal)
        snapshot = self.stepper.deal(*split(self.rules, deal.cards), self.last)
        return Node(self.stepper, self.past, deal, snapshot)

    def moved(self, snapshot: Snapshot, slots: Slots) -> "Node":
        """After every seat's legal action at this node's `snapshot`."""
        snapshot = self.stepper.step(snapshot, slots)
        if snapshot.phase == Phase.ROUND_OVER:
            return Node(self.stepper, (*self.past, Round(self.deal.cards, snapshot)))
        return Node(self.stepper, self.past, self.deal, snapshot)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """OpenSpiel serialises a state by pickling this, so it names nothing of the engine's."""
        return restore, (VERSION, self.rules.to_dict(), [*actions_of(self.rounds), *self.chosen])


def actions_of(rounds: Iterable[Round]) -> Iterator[int]:
    """Those that lead through these rounds, in the order of the tree."""
    for dealt, last in rounds:
        yield from (card - 1 for card in dealt)
        for snapshot in last.trajectory() if last else ():
            if snapshot.before:
                yield from (snapshot.slots[seat] for seat in snapshot.before.deciders)


def restore(version: int, fields: dict[str, Any], actions: list[int]) -> Node:
    """Serialised states name this function, so it keeps its name and its module."""
    require_version("This state", version, VERSION)
    node = Node(stepper_of(Rules.from_dict(fields)))
    for action in actions:
        node = node.child(action)
    return node
