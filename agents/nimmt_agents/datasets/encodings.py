"""The rules and encodings of a data set, which fix its columns and the size of its shards."""

from math import ceil, isfinite, prod
from typing import Any

import numpy as np

from nimmt_agents.resuming.probes import house_rule
from nimmt_env import (
    Encoder,
    PieceEncoder,
    Rules,
    Tables,
    View,
    action_encoding,
    encoder,
    reward_function,
)
from nimmt_env.plumbing import Array

_SHARD, _GAME = 2**24, 2**26  # numbers in the observations of a shard, and of one game at most


class Encodings:
    def __init__(self, rules: Rules, observation: str | Encoder, actions: str, reward: Any) -> None:
        self.rules, self.encoder = rules, encoder(observation)
        self.actions, self.reward = action_encoding(actions), reward_function(reward, rules)
        self.space = self.encoder.space(rules)
        self.named = isinstance(observation, str) and not callable(reward)
        self._observation = observation if isinstance(observation, str) else "custom"
        self._reward = "custom" if callable(reward) else self.reward.__name__

    def observe(self, view: View) -> Array:
        """(N, numbers), in an array of its own: a user's encoder may reuse its buffer."""
        encoded = np.array(self.encoder.encode(view), self.space.dtype)
        if encoded.shape != (shape := (len(view), *self.space.shape)):
            raise ValueError(f"encode(view) must return shape {shape}, not {encoded.shape}.")
        return encoded.reshape(len(view), -1)

    def games_per_shard(self) -> int:
        """A round number. A game to a target is taken to cost a bullhead a turn."""
        rules = self.rules
        limits = rules.last_round, rules.target and ceil(rules.target / rules.hand_size)
        turns = min(filter(None, limits)) * rules.hand_size
        if (numbers := turns * rules.players * prod(self.space.shape)) > _GAME:
            raise ValueError(
                f"One game's observations would hold about {numbers:,} numbers, and the limit is "
                f"{_GAME:,}. Play shorter games, or use a smaller observation."
            )
        games = min(max(_SHARD // numbers, 1), 10_000)
        return games - games % 10 ** (len(str(games)) - 1)

    def describe(self) -> dict[str, Any]:
        """For the metadata."""
        bounds = float(self.space.low.min()), float(self.space.high.max())
        layout = self.encoder.layout(self.rules) if isinstance(self.encoder, PieceEncoder) else ()
        return {
            "rules": self.rules.to_dict(),
            **house_rule(self.rules),
            "observation": self._observation,
            "observation_shape": list(self.space.shape),
            "observation_type": str(self.space.dtype),
            "observation_bounds": [bound if isfinite(bound) else None for bound in bounds],
            "pieces": [
                {"name": span.name, "start": span.start, "shape": list(span.shape), "top": span.top}
                for span in layout
            ],
            "actions": self.actions.name,
            "wait_action": self._wait(),
            "reward": self._reward,
        }

    def action_numbers(self, view: View) -> Array:
        """(N, slots): what each slot action is called in this encoding."""
        size = int(self.actions.space(self.rules).n)
        return self.actions.by_slot(np.broadcast_to(np.arange(size), (len(view), size)), view)

    def _wait(self) -> int:
        view = Tables.deal(1, 0, rules=self.rules, backend="numpy").view(0)
        return int(self.action_numbers(view)[0, self.rules.actions["wait"].start])
