"""The rewards: each turns what a step did into one number per player."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nimmt_env.engine.branchless import Array
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing.checks import one_of


@dataclass(frozen=True)
class Outcome:
    """What one step did. Seats are in table order, and the buffalo is last."""

    rules: Rules
    bullheads: Array  # tables, seats: scored in this step
    scores: Array  # tables, seats: after this step
    finished: Array  # tables: the game ended in this step


Reward = Callable[[Outcome], Array]  # returns (tables, players)


def penalty(outcome: Outcome) -> Array:
    return 0 - outcome.bullheads[:, : outcome.rules.players]


def relative(outcome: Outcome) -> Array:
    return 0 - game_of(outcome.rules).margins(np.ascontiguousarray(outcome.bullheads.T)).T


def win(outcome: Outcome) -> Array:
    return (game_of(outcome.rules).win_shares(outcome.scores.T) * outcome.finished).T


REWARDS: dict[str, Reward] = {"penalty": penalty, "relative": relative, "win": win}


def make_reward(reward: str | Reward | None, rules: Rules) -> Reward:
    if reward is None:
        return relative if rules.variant == "buffalo" else penalty
    return reward if callable(reward) else REWARDS[one_of("reward", reward, REWARDS)]
