"""Asking one of our agents about nodes of the tree, in any order."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from nimmt_env.engine.rules import Rules
from nimmt_env.engine.variants import game_of
from nimmt_env.openspiel.node import Node
from nimmt_env.openspiel.snapshots import Snapshot
from nimmt_env.play.lineup import Lineup
from nimmt_env.play.loading import AgentSpec
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array, seed_key, whole

SAMPLES = 256
_AT_ONCE = 8192  # entries of a View
Path = tuple[int, list[Snapshot]]  # a seat, and the moments at which its agent is called
_GAMES = count()  # every line of play is shown as a game of its own, also to a shared agent


class PolicyQueries:
    """An agent that may have a memory is first led through its seat's earlier decisions."""

    def __init__(self, agent: AgentSpec, rules: Rules, samples: int, seed: int | None) -> None:
        self.samples = whole("samples", samples, 1, 1_000_000)
        self.estimating = False  # the agent makes random draws, and has no `policy`
        self._rules, self._rng = rules, np.random.default_rng(seed_key(seed, "openspiel"))
        self.lineup = Lineup()
        self.entrant = self.lineup.add(agent, rules)
        self._game = 0  # the number of the one being shown

    def path(self, node: Node, seat: int) -> Path:
        if node.rules != self._rules:
            raise ValueError(f"This agent was made for {self._rules}. Make one for {node.rules}.")
        if not node.snapshot or seat not in node.snapshot.deciders:
            raise ValueError(f"Player {seat} has no decision to make in this state.")
        if self.entrant.stateless:
            return seat, [node.snapshot]
        snapshots = (snapshot for _, last in node.rounds if last for snapshot in last.trajectory())
        return seat, [each for each in snapshots if seat in each.deciders or not each.deciders]

    def probs(self, paths: Sequence[Path]) -> Array:
        """(paths, actions): of the agent's move at the end of each."""
        if self.entrant.offers("policy"):
            probs = self._ask(paths, "policy").astype(float)
            return probs / probs.sum(axis=1, keepdims=True)
        one_hot = np.eye(game_of(self._rules).actions)
        if not self.estimating:
            untouched, slots = self._rng.bit_generator.state, self._ask(paths, "act")
            repeats = np.array_equal(slots, self._ask(paths, "act"))
            if repeats and self._rng.bit_generator.state == untouched:
                return one_hot[slots]
        self.estimating, counts = True, np.zeros((len(paths), len(one_hot)))
        for first in range(0, total := len(paths) * self.samples, _AT_ONCE):
            entries = np.arange(first, min(first + _AT_ONCE, total)) % len(paths)
            slots = self._ask([paths[each] for each in entries.tolist()], "act")
            np.add.at(counts, (entries, slots), 1)
        return counts / self.samples

    def move(self, path: Path, shown: int) -> int:
        """In a game that goes on, in which the agent has been `shown` that many of the moments."""
        return int(self._answers([path], "act", shown)[0])

    def _ask(self, paths: Sequence[Path], method: str) -> Array:
        runs = (paths[first : first + _AT_ONCE] for first in range(0, len(paths), _AT_ONCE))
        return np.concatenate([self._answers(run, method, 0) for run in runs])

    def _answers(self, paths: Sequence[Path], method: str, shown: int) -> Array:
        if not shown:
            self._game = next(_GAMES) % 2**31
        for depth in range(shown, max(len(seen) for _, seen in paths) - 1):
            earlier = [table for table, (_, seen) in enumerate(paths) if depth < len(seen) - 1]
            view = self._view(paths, earlier, depth)
            if (deciding := view.deciding).any():
                self.entrant.act(view[deciding], self._rng)
            if not deciding.all():
                self.entrant.ask("observe", view[~deciding])
        view = self._view(paths, range(len(paths)), -1)
        if method == "policy":
            return np.asarray(self.entrant.ask(method, view))
        return self.entrant.act(view, self._rng)

    def _view(self, paths: Sequence[Path], tables: Sequence[int], depth: int) -> View:
        states = [paths[table][1][depth].state for table in tables]
        data = np.concatenate([each.data for each in states], axis=1)
        counters = np.concatenate([each.counters for each in states], axis=1)
        state = type(states[0])(self._rules, data, counters)
        state.table[...], state.game[...] = tables, self._game
        return View(state, np.array([paths[table][0] for table in tables]))
