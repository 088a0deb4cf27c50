"""How each opponent played in the earlier rounds of a game."""

from itertools import islice, repeat

import numpy as np

from nimmt_agents.networks.entity import ENTITIES
from nimmt_env import Phase, View
from nimmt_env.plumbing import Array

MAX_KEPT = 250_000  # rounds of one seat at one table. The oldest go first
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

    So games may be copied, taken back or played in any order. One that was not observed has none.
    """

    def __init__(self) -> None:
        self._filed: dict[bytes, bytes] = {}

    def __len__(self) -> int:
        return len(self._filed)

    def recall(self, view: View) -> Array:
        """(N, others, STATISTICS) bytes, as of the start of this round."""
        shape = len(view), view.rules.players - 1, len(STATISTICS)
        if not view.round.any():
            return np.zeros(shape, np.uint8)
        keys = _keys(view, view.round, view.scores - view.history.paid.sum(axis=1))
        files = map(self._filed.get, keys, repeat(bytes(shape[1] * shape[2])))
        return np.frombuffer(b"".join(files), np.uint8).reshape(shape)

    def observe(self, view: View) -> None:
        """At the end of a round."""
        if not len(view := view[view.phase == Phase.ROUND_OVER]):
            return
        earlier = self.recall(view).astype(np.float32)
        habits = ENTITIES.groups(view)["seat"][:, 1 : view.rules.players, _HABITS]
        rounds = np.minimum(earlier[..., 1:2] + 1, _ROUNDS)
        means = earlier[..., 2:] + (habits - earlier[..., 2:]) / rounds
        files = np.concatenate([rounds > 0, rounds, means.round()], axis=2).astype(np.uint8)
        keys = _keys(view, view.round + 1, view.scores)
        self._filed.update(zip(keys, _lines(files), strict=True))
        if len(self) > 2 * MAX_KEPT:
            self._filed = dict(islice(self._filed.items(), len(self) - MAX_KEPT, None))


def _keys(view: View, rounds: Array, scores: Array) -> list[bytes]:
    return _lines(np.column_stack([view.table, view.seat, view.game, rounds, scores]).astype("i4"))


def _lines(values: Array) -> list[bytes]:
    lines = np.ascontiguousarray(values).reshape(len(values), -1)
    return lines.view(f"V{lines[0].nbytes}")[:, 0].tolist()
