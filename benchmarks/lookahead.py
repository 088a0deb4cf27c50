"""Does search on top of the champion help? `python benchmarks/lookahead.py`."""

from collections.abc import Callable, Iterator

import numpy as np
from timing import SEED, print_table

from nimmt_agents import evaluate
from nimmt_env import Agent, View, load_agent, playouts
from nimmt_env.plumbing import Array

CHAMPION = load_agent("champion")
Costs = Callable[[View, np.random.Generator], Array]  # the expected margin after each action


class Lookahead:
    """The champion, overruled with few cards left wherever `costs` shows a gain of `doubt`."""

    stateless = True

    def __init__(self, costs: Costs, cards: int, doubt: float) -> None:
        self.costs, self.cards, self.doubt = costs, cards, doubt

    def act(self, view: View, rng: np.random.Generator) -> Array:
        actions = CHAMPION.act(view, rng)
        late = np.flatnonzero((view.turn >= 10 - self.cards) & (view.legal.sum(axis=1) > 1))
        if len(late):
            costs = self.costs(view[late], rng)
            costs[np.arange(len(late)), actions[late]] -= self.doubt
            actions[late] = costs.argmin(axis=1)
        return actions


def endgame(view: View, rng: np.random.Generator) -> Array:
    """With two cards left, all that is unknown is the others' cards and their order."""
    return playouts(view, rng, 4096, relative=True)


def own_policy(view: View, rng: np.random.Generator, samples: int = 24) -> Array:
    """Playouts in which the champion plays every seat, each move on the same sampled deals."""
    costs, seed = np.full(view.legal.shape, np.inf), rng.integers(2**32)
    for move in np.flatnonzero(view.legal.any(axis=0)):
        copies = view[np.arange(len(view)).repeat(samples)]
        tables, wanted = copies.sample(np.random.default_rng(seed)), copies.legal[:, move]
        first, every = True, np.arange(len(copies))
        while not (idle := tables.done | ~wanted).all():
            actions = np.zeros((len(copies), 4), int)
            for seat in range(4):
                asked = ~idle & ~tables.legal[:, seat, 14] & ~(first & (copies.seat == seat))
                actions[asked, seat] = CHAMPION.act(tables.view(seat)[asked], rng)
            if first:
                actions[every, copies.seat], first = move, False
            tables.step(actions, idle)
        scores = tables.scores
        margins = (4 * scores[every, copies.seat] - scores.sum(axis=1)) / 3
        costs[:, move] = margins.reshape(-1, samples).mean(axis=1)
    return np.where(view.legal, costs, np.inf)


def rows() -> Iterator[list[str]]:
    def margins(agent: Agent, field: str, deals: int) -> Array:
        return evaluate(agent, field, deals, SEED).games.margin.reshape(deals, -1).mean(axis=1)

    for name, agent, deals in (
        ("Endgame: last two cards", Lookahead(endgame, 2, 0.0), 3000),
        ("Own policy in playouts: last three", Lookahead(own_policy, 3, 0.5), 500),
    ):
        row = [name]
        for field in ("random", "greedy", "selfplay"):
            change = margins(agent, field, deals) - margins(CHAMPION, field, deals)
            row.append(f"{change.mean():+.2f} ± {1.96 * change.std(ddof=1) / deals**0.5:.2f}")
        yield row


if __name__ == "__main__":
    columns = ["Search", "`random`", "`greedy`", "`selfplay`"]
    print_table("Change in the champion's margin, on paired deals", columns, rows())
