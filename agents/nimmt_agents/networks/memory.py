"""A recurrent model's state for each table and seat, for as long as the game there lasts."""

from typing import Any

import numpy as np

from nimmt_env import Phase, View
from nimmt_env.plumbing import Array, whole

MAX_SEATS = 4_000_000  # remembered at once
_DRAFT, _ROUND = 64, 256  # ticks of the clock: a round's picks come before its turns


def _keys(view: View) -> Array:
    return view.table.astype(np.int64) * 16 + view.seat


def _stamps(view: View) -> Array:
    """(N, 3): the game, a clock that never runs back within it, and a mark of the round's deal."""
    playing = _DRAFT + 2 * view.turn + (view.phase != Phase.PLAY)
    within = np.where(view.phase == Phase.DRAFT, (view.hand > 0).sum(axis=1), playing)
    deal = view.history.opening[:, :, 0] @ 105 ** np.arange(view.rules.rows, dtype=np.int64)
    return np.column_stack([view.game, view.round * _ROUND + within, deal])


class Memory:
    def __init__(self, shape: Any) -> None:
        sizes = shape if isinstance(shape, tuple | list) else [shape]
        self.shape = tuple(whole("Each size in memory=", size, 1) for size in sizes)
        self._keys: Array = np.zeros(0, np.int64)  # ascending
        self._stamps: Array = np.zeros((0, 3), np.int64)
        self._values: Array = np.zeros((0, *self.shape), np.float32)
        self._has_forgotten = False

    def __len__(self) -> int:
        return len(self._keys)

    def require_distinct(self, view: View) -> None:
        if len(np.unique(_keys(view))) < len(view):
            raise ValueError(
                "Two entries have the same table and seat, so they would share one memory. "
                "Give copied tables numbers of their own: tables.numbers = np.arange(len(tables))."
            )

    def _find(self, view: View) -> tuple[Array, Array]:
        """Where each entry's key is or belongs, and whether it is there."""
        places = np.searchsorted(self._keys, keys := _keys(view))
        return places, np.append(self._keys, -1)[places] == keys

    def recall(self, view: View) -> Array:
        places, found = self._find(view)
        (game, clock, deal), (old_game, old_clock, old_deal) = (
            _stamps(view)[found].T,
            self._stamps[places[found]].T,
        )
        # A reseeded env repeats its game numbers, so a game's first decision counts as well.
        unplayed = (view.round == 0) & ~view.history.played.any(axis=(1, 2))
        drafting = (old_clock < _DRAFT) & (old_clock < clock)
        goes_on = (game == old_game) & (drafting | ~unplayed[found])
        same_round = (clock // _ROUND == old_clock // _ROUND) & (old_deal > 0)
        astray = goes_on & ((clock < old_clock) | (same_round & (deal != old_deal)))
        self._has_forgotten |= not goes_on.all()
        found[found] = goes_on
        if astray.any() or (self._has_forgotten and not (found | unplayed).all()):
            raise ValueError(
                "This position does not follow the last one at its table and seat. An agent with "
                "a memory plays each game in order: make one for each env, arena run or rollout."
            )
        values = np.zeros((len(view), *self.shape), np.float32)
        values[found] = self._values[places[found]]
        return values

    def keep(self, view: View, values: Array) -> None:
        places, found = self._find(view)
        if not found.all():
            new = np.sort(_keys(view)[~found])
            if len(self) + len(new) > MAX_SEATS:
                raise ValueError(
                    f"A recurrent agent remembers at most {MAX_SEATS:,} seats at once. "
                    "Call its observe(view) when games end, or its close()."
                )
            gaps = np.searchsorted(self._keys, new)
            self._keys = np.insert(self._keys, gaps, new)
            self._stamps = np.insert(self._stamps, gaps, 0, axis=0)
            self._values = np.insert(self._values, gaps, 0, axis=0)
            places, _ = self._find(view)
        self._stamps[places], self._values[places] = _stamps(view), values

    def forget_finished(self, view: View) -> None:
        places, found = self._find(view)
        self.forget(places[found & (view.phase == Phase.OVER)])

    def forget(self, gone: Array) -> None:
        self._has_forgotten |= len(gone) > 0
        self._keys, self._stamps, self._values = (
            np.delete(each, gone, axis=0) for each in (self._keys, self._stamps, self._values)
        )
