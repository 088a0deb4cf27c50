"""What the master sees: the "entities" features, and its own after them."""

from functools import cache

import numpy as np

from nimmt_agents.networks.entity import ENTITIES, EntityGroups, Features
from nimmt_agents.networks.master.forecast import FORECAST, forecast
from nimmt_agents.networks.master.opponent_statistics import STATISTICS, OpponentStatistics
from nimmt_agents.networks.master.specials import SAVINGS, savings
from nimmt_agents.networks.master.win_probability import WIN, rounds_to_go, spread, win_probs
from nimmt_env import Phase, Rules, View
from nimmt_env.plumbing import Array

_VARIANTS = [*Rules.variants()][1:]
_GAME = {f"game_{name}": 1 for name in _VARIANTS}
_WIN = {
    "row": {"win_forgone": 100},
    "seat": {"win_prob": 100, "win_slope": 120},
    "table": {"to_target": 1, "rounds_to_go": 120, "win_prob": 100, "win_slope": 120},
}
_PARTS: dict[str, Features] = {
    "entities": ENTITIES.features,
    "forecast": FORECAST,
    "win": _WIN,
    "statistics": {"seat": STATISTICS},
    "savings": SAVINGS,
    "game": dict.fromkeys(("card", "row", "table"), _GAME),
}
_FEATURES: Features = {
    group: {name: top for part in _PARTS.values() for name, top in part.get(group, {}).items()}
    for group in ENTITIES.features
}
_OF_ONE_TARGET = "score_own", "score_target", "score_few_rounds", "score_last_round"


class MasterGroups(EntityGroups):
    """Without a target it tells nothing of the scores, and never what would tie it to one."""

    features = _FEATURES

    def __init__(self) -> None:
        self.statistics = OpponentStatistics()

    def observe(self, view: View) -> None:
        self.statistics.observe(view)

    def encode(self, view: View) -> dict[str, Array]:
        rules, entities = view.rules, ENTITIES.groups(view)
        parts = {"forecast": view.compute(forecast)}
        if rules.target:
            parts["win"] = _win_features(view)
        if "special" in rules.actions:
            parts["savings"] = savings(view, {g: each.shape[1] for g, each in entities.items()})
        found = {}
        for group, known in entities.items():
            found[group] = whole = np.zeros((*known.shape[:2], len(_FEATURES[group])), np.uint8)
            whole[..., : known.shape[2]] = known
            whole[..., _hidden(group, rules.target is None)] = 0
            if rules.variant in _VARIANTS and group in _PARTS["game"]:
                flag = _columns("game", group)[0].start + _VARIANTS.index(rules.variant)
                whole[..., flag] = known[..., 0]
            for part, of in parts.items():
                if group in of:
                    (columns, tops), values = _columns(part, group), of[group]
                    if values.dtype != np.uint8:
                        values = np.minimum(values + 0.5, tops)
                    whole[:, : values.shape[1], columns] = values
        if view.round.any():
            columns = _columns("statistics", "seat")[0]
            found["seat"][:, 1 : rules.players, columns] = self.statistics.recall(view)
        return found


@cache
def _columns(part: str, group: str) -> tuple[slice, Array]:
    """Where its features lie, and their tops."""
    tops = _PARTS[part][group]
    first = [*_FEATURES[group]].index(next(iter(tops)))
    return slice(first, first + len(tops)), np.array([*tops.values()], np.float32)


@cache
def _hidden(group: str, all_scores: bool) -> Array:
    prefixes = "score_" if all_scores else _OF_ONE_TARGET
    return np.flatnonzero([name.startswith(prefixes) for name in _FEATURES[group]])


def _win_features(view: View) -> dict[str, Array]:
    """A seat's slope is how much a bullhead of its own moves this seat's win probability."""
    rounds = rounds_to_go(view, view.scores, view.turn)
    probs = win_probs(view.scores, rounds)
    own = np.arange(view.rules.seats) == 0
    slopes = 40 * WIN * probs[:, :1] * abs(own - probs) / spread(rounds)
    seats = np.stack([100 * probs, slopes], axis=2)
    table = np.column_stack([np.ones(len(view)), 20 * rounds, seats[:, 0]])[:, None]
    choosing = (view.phase == Phase.ROW).any()
    rows = {"row": 8 * WIN * _forgone(view)[..., None]} if choosing else {}
    return {"seat": seats, "table": table, **rows}


def _forgone(view: View) -> Array:
    """(N, rows): at a row choice, how much less likely each makes the win than the best does."""
    scores = view.scores + view.row_outlook.paid.swapaxes(0, 1)
    probs = win_probs(scores, rounds_to_go(view, scores, view.turn + 1))[..., 0].T
    return probs.max(axis=1, keepdims=True) - probs
