"""Information-set Monte Carlo tree search, for the classic game, against `greedy`.

python examples/ismcts.py [--iterations N] [--deals N]

A node stands for the searcher's own moves so far, whatever the hidden cards were. Each iteration
deals those cards afresh, so the tree never learns to count on one deal. All the entries of a View
have a tree each, and are searched side by side.
"""

import numpy as np
import typer

from nimmt_agents import Result, evaluate
from nimmt_env import Phase, View

EXPLORATION = 12.0  # in bullheads


class Trees:
    def __init__(self, trees: int, nodes: int, actions: int) -> None:
        shape = trees, nodes, actions
        self.visits, self.costs = np.zeros(shape), np.zeros(shape)
        self.available = np.zeros(shape)  # how often each move could have been chosen
        self.children = np.full(shape, -1)

    def select(self, tree: np.ndarray, node: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """An untried move if there is one, else that with the lowest confidence bound."""
        self.available[tree, node] += legal
        visits = self.visits[tree, node] + 1e-9
        bonus = np.sqrt(np.log1p(self.available[tree, node]) / visits)
        bound = self.costs[tree, node] / visits - EXPLORATION * bonus
        return np.where(legal, bound, np.inf).argmin(axis=1)


class ISMCTS:
    def __init__(self, iterations: int = 300) -> None:
        self.iterations = iterations

    def act(self, view: View, rng: np.random.Generator) -> np.ndarray:
        trees = Trees(len(view), self.iterations + 1, view.legal.shape[1])
        for iteration in range(1, self.iterations + 1):
            self.iterate(trees, view, rng, spare_node=iteration)
        mean = trees.costs[:, 0] / np.maximum(trees.visits[:, 0], 1)
        return np.where(trees.visits[:, 0] > 0, mean, np.inf).argmin(axis=1)

    def iterate(self, trees: Trees, view: View, rng: np.random.Generator, spare_node: int) -> None:
        """Walk down each tree on one deal, add a node, and play the round out at random."""
        tables, everyone = view.sample(rng), np.arange(len(view))
        node, path = np.zeros(len(view), int), []  # -1 once a walk has left its tree
        while not (over := tables.done | (tables.round > view.round)).all():
            actions = tables.random_actions(rng)
            if (choosing := tables.phase == Phase.ROW).any():
                cheapest = tables.view(0, choosing).cheapest_row
                actions[choosing] = view.rules.actions["row"].start + cheapest[:, None]
            tree = np.flatnonzero(tables.deciding[everyone, view.seat] & ~over & (node >= 0))
            if len(tree):
                here, seat = node[tree], view.seat[tree]
                move = actions[tree, seat] = trees.select(tree, here, tables.legal[tree, seat])
                path.append((tree, here, move))
                node[tree] = child = trees.children[tree, here, move]
                trees.children[tree, here, move] = np.where(child < 0, spare_node, child)
            tables.step(actions, idle=over)
        cost = tables.scores[everyone, view.seat] - view.scores[:, 0]
        for tree, here, move in path:
            trees.visits[tree, here, move] += 1
            trees.costs[tree, here, move] += cost[tree]


def main(iterations: int = 300, deals: int = 200) -> Result:
    result = evaluate(ISMCTS(iterations), "greedy", deals)
    print(f"Margin against greedy: {result.margin:+.2f} ± {result.margin_ci:.2f} a round")
    return result


if __name__ == "__main__":
    typer.run(main)
