"""The rewards: each turns what a step did into one number per player."""

from collections.abc import Callable

import numpy as np

from nimmt_env.engine.rules import Rules
from nimmt_env.engine.variants import game_of
from nimmt_env.play.driver import Outcome
from nimmt_env.plumbing import Array, one_of

Reward = Callable[[Outcome], Array]  # returns (tables, players)


def penalty(outcome: Outcome) -> Array:
    return 0 - outcome.bullheads[:, : outcome.rules.players]


def relative(outcome: Outcome) -> Array:
    return 0 - game_of(outcome.rules).margins(np.ascontiguousarray(outcome.bullheads.T)).T


def win(outcome: Outcome) -> Array:
    return (game_of(outcome.rules).win_shares(outcome.scores.T) * outcome.finished).T


REWARDS: dict[str, Reward] = {"penalty": penalty, "relative": relative, "win": win}


def reward_function(reward: str | Reward | None, rules: Rules) -> Reward:
    """The function that an env's `reward=` names, where None is the default of these rules."""
    if reward is None:
        return relative if rules.cooperative else penalty
    return reward if callable(reward) else REWARDS[one_of("reward", reward, REWARDS)]
