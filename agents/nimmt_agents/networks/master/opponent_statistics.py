"""How each opponent played in the earlier rounds of a game."""

from itertools import islice, repeat
from typing import Any

import numpy as np

from nimmt_agents.networks.entity import ENTITIES
from nimmt_env import Phase, Rules, View
from nimmt_env.plumbing import Array

MAX_KEPT = 500_000  # files, of which a seat's round makes two. The oldest go first
_SEAT = list(ENTITIES.features["seat"])
_HABITS = slice(_SEAT.index("first"), _SEAT.index("likes_safe_room") + 1)
_ROUNDS = 6  # beyond which the earliest fade
STATISTICS = {
    "met": 1,
    "rounds_met": _ROUNDS,
    **{f"earlier_{name}": ENTITIES.features["seat"][name] for name in _SEAT[_HABITS]},
}


class OpponentStatistics:
    """The mean of each opponent's habits, filed under the point of the game that it leads to.

    So games may be copied, taken back or played in any order. A round's last card does not tell
    the scores that it leads to. What is filed then serves only if the round's end is not seen, and
    no score has fallen.
    """

    def __init__(self) -> None:
        self._filed: dict[bytes, bytes] = {}

    def __len__(self) -> int:
        return len(self._filed)

    def recall(self, view: View) -> Array:
        """(N, others, STATISTICS) bytes, as of the start of this round."""
        scores = view.scores - view.history.paid.sum(axis=1)
        found = self._look_up(view, _keys(view, view.round, scores))
        if (missing := (found["statistics"][:, :1, 0] == 0).any(axis=1) & (view.round > 0)).any():
            early = self._look_up(view, _keys(view, view.round, np.full_like(scores, -1)))
            found = np.where(missing & (early["scores"] <= scores).all(axis=1), early, found)
        return found["statistics"]

    def _look_up(self, view: View, keys: list[bytes]) -> Array:
        layout = _layout(view.rules)
        files = map(self._filed.get, keys, repeat(bytes(layout.itemsize)))
        return np.frombuffer(b"".join(files), layout)

    def observe(self, view: View) -> None:
        """It takes in the entries at a round's last card, and at its end."""
        if view.rules.last_round == 1:
            return
        last_card = (view.phase == Phase.PLAY) & (view.turn == view.rules.hand_size - 1)
        if not (ending := last_card | (view.phase == Phase.ROUND_OVER)).any():
            return
        earlier = self.recall(view := view[ending]).astype(np.float32)
        habits = ENTITIES.groups(view)["seat"][:, 1 : view.rules.players, _HABITS]
        rounds = np.minimum(earlier[..., 1:2] + 1, _ROUNDS)
        means = earlier[..., 2:] + (habits - earlier[..., 2:]) / rounds
        files = np.zeros(len(view), _layout(view.rules))
        files["scores"] = view.scores
        files["statistics"] = np.concatenate([rounds > 0, rounds, means.round()], axis=2)
        keys = _keys(view, view.round + 1, np.where(last_card[ending, None], -1, view.scores))
        self._filed.update(zip(keys, _lines(files), strict=True))
        if len(self) > 2 * MAX_KEPT:
            self._filed = dict(islice(self._filed.items(), len(self) - MAX_KEPT, None))


def _layout(rules: Rules) -> np.dtype[Any]:
    statistics = rules.players - 1, len(STATISTICS)
    return np.dtype([("scores", "i4", (rules.seats,)), ("statistics", "u1", statistics)])


def _keys(view: View, rounds: Array, scores: Array) -> list[bytes]:
    return _lines(np.column_stack([view.table, view.seat, view.game, rounds, scores]).astype("i4"))


def _lines(values: Array) -> list[bytes]:
    lines = np.ascontiguousarray(values).reshape(len(values), -1)
    return lines.view(f"V{lines[0].nbytes}")[:, 0].tolist()
