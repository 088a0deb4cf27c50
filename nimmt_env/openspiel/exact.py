"""Exact exploitability on a small board, by OpenSpiel's best response."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from itertools import permutations
from typing import Any

import numpy as np
from open_spiel.python.algorithms.best_response import BestResponsePolicy
from open_spiel.python.policy import Policy

from nimmt_env.engine.rules import Rules
from nimmt_env.openspiel import sizes
from nimmt_env.openspiel.game import Game, load_game
from nimmt_env.openspiel.node import Node
from nimmt_env.openspiel.observer import information_state
from nimmt_env.openspiel.policy_queries import SAMPLES, PolicyQueries
from nimmt_env.openspiel.states import State
from nimmt_env.openspiel.to_openspiel import warn_of_estimates
from nimmt_env.play.loading import AgentSpec
from nimmt_env.plumbing import Array, one_of, pool_name, revised, weighted

_OPTIONS = "board", "rules", "samples", "seed", "progress"
_MOST_ENDINGS, _MOST_AT_ONCE = 7, 5.5  # powers of ten: of the tree, and of one opening's
_Pool = dict[PolicyQueries, float]


@dataclass(frozen=True)
class Exploitability:
    """What a best response gains at a table of the agent, in bullheads a game."""

    __module__ = "nimmt_env.openspiel"  # for pickles
    agent: str
    rules: Rules
    value: float  # the margin that it wins by, on average over the seats: NashConv / players
    by_seat: tuple[float, ...]
    samples: int | None  # behind each of the agent's probabilities, if they were estimated
    deals: int  # of a round
    information_states: int
    nodes: int  # below the opening rows, chance nodes and terminal ones included

    @property
    def exact(self) -> bool:
        return self.samples is None

    def to_dict(self) -> dict[str, Any]:
        own = asdict(self) | {"rules": self.rules.to_dict()}
        return {"format": "nimmt-exploitability", "version": 1, **own, "exact": self.exact}


def exploitability(
    agent: AgentSpec | Mapping[Any, float],
    board: str | None = None,
    *,
    rules: Rules | None = None,
    samples: int = SAMPLES,
    seed: int = 0,
    progress: bool = False,
    **fields: Any,
) -> Exploitability:
    """On a named `board`, "tiny" by default, or under `rules`. Any `fields` change either.

    An agent that plays by chance and has no `policy` is estimated from `samples` moves at a time.
    From a pool, such as {"greedy": 3, "random": 1}, each seat draws an agent for the whole game.
    """
    if board is not None and rules is not None:
        raise ValueError("Give the name of a board or rules, not both.")
    named = sizes.boards()[one_of("board", "tiny" if board is None else board, sizes.boards())]
    rules = revised(Rules, rules or named, fields, _OPTIONS)
    sizes.require_playable(rules)
    _require_small(rules)
    game, pool = load_game(rules), {}
    with ExitStack() as stack:
        for member, prob in (each for each in weighted(agent) if each[1]):
            pool[queries := PolicyQueries(member, rules, samples, seed)] = prob
            stack.callback(queries.lineup.close)
        solved = np.array([_solve(game, pool, each) for each in _openings(rules, progress)])
    for queries in (estimated := [each for each in pool if each.estimating]):
        warn_of_estimates(queries)
    gains, (states, nodes) = solved[:, :-2].mean(axis=0), solved[:, -2:].sum(axis=0)
    return Exploitability(
        agent=pool_name([(each.entrant.name, prob) for each, prob in pool.items()]),
        rules=rules,
        value=float(gains.mean()),
        by_seat=tuple(gains.tolist()),
        samples=queries.samples if estimated else None,
        deals=sizes.deals(rules),
        information_states=int(states),
        nodes=int(nodes),
    )


def _openings(rules: Rules, progress: bool) -> Iterable[tuple[int, ...]]:
    """The rows are dealt first and seen by all, so each opening is a game of its own."""
    from rich.console import Console
    from rich.progress import track

    openings, console = list(permutations(range(rules.deck), rules.rows)), Console(stderr=True)
    hidden = not (progress and console.is_terminal)
    return track(openings, "Solving", console=console, transient=True, disable=hidden)


def _require_small(rules: Rules) -> None:
    endings = sizes.log_endings(rules)
    at_once = endings - np.log10(np.arange(rules.deck, rules.deck - rules.rows, -1)).sum()
    if endings > _MOST_ENDINGS or at_once > _MOST_AT_ONCE:
        raise ValueError(
            f"This game is too large to solve: it has up to 10^{endings:.1f} endings, and "
            f"10^{at_once:.1f} for each set of opening rows. The limits are "
            f"{10**_MOST_ENDINGS:,} and {10**_MOST_AT_ONCE:,.0f}. Use fewer cards or smaller "
            "hands, or a named board: "
            f"{', '.join(sizes.boards())}. For any game, nimmt-train --exploit gives a lower bound."
        )


def _solve(game: Game, pool: _Pool, opening: tuple[int, ...]) -> list[float]:
    """Each seat's best return after this opening, and its information states and nodes."""
    root = game.new_initial_state()
    root.follow(opening)
    root.node = root.node.memoized()
    for node in (nodes := [root.node]):
        nodes += map(node.child, node.actions)
    policy = _Answers(game, pool, nodes)
    responses = (BestResponsePolicy(game, seat, policy, root) for seat in range(game.num_players()))
    return [*(response.value(root) for response in responses), policy.states, len(nodes)]


class _Answers(Policy):
    """The agent's, asked in one batch. What it never plays is left out, and so not walked."""

    def __init__(self, game: Game, pool: _Pool, nodes: list[Node]) -> None:
        """Each of `nodes` comes after its parent."""
        super().__init__(game, list(range(game.num_players())))
        keys = {node: information_state(node, node.player) for node in nodes if node.player >= 0}
        examples = {key: node for node, key in keys.items()}
        open_ = {key: node for key, node in examples.items() if len(node.actions) > 1}
        answers = {key: {node.actions[0]: 1.0} for key, node in examples.items()}
        if open_:
            asked = (q.probs([q.path(n, n.player) for n in open_.values()]) for q in pool)
            probs = dict(zip(open_, np.stack([*asked], axis=1), strict=True))
            posteriors = _posteriors(pool, nodes, keys, probs)
            for key, by_member in probs.items():
                row = (posteriors[key] @ by_member).tolist()
                answers[key] = {slot: prob for slot, prob in enumerate(row) if prob}
        self._answers = {node: answers[key] for node, key in keys.items()}
        self.states = len(examples)

    def action_probabilities(self, state: State, player_id: int | None = None) -> dict[int, float]:
        return self._answers[state.node]


def _posteriors(
    pool: _Pool, nodes: list[Node], keys: dict[Node, str], probs: dict[str, Array]
) -> dict[str, Array]:
    """By information state, how likely each member is to hold the seat, given its moves so far."""
    prior, found = np.array([*pool.values()]), {}
    if len(pool) == 1:
        return dict.fromkeys(probs, prior)
    reach = {nodes[0]: [prior] * nodes[0].rules.players}
    for node in nodes:
        before, key = reach.pop(node), keys.get(node, "")
        if key in probs:
            own = before[node.player]
            found[key] = own / own.sum() if own.any() else prior
        for action in node.actions:
            reach[node.child(action)] = after = before.copy()
            if key in probs:
                after[node.player] = own * probs[key][:, action]
    return found
