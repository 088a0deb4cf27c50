"""What the master sees: the "entities" features of the base game, and its own beside them."""

import numpy as np

from nimmt_agents.networks.entity import ENTITIES, EntityGroups, Features
from nimmt_agents.networks.master.forecast import FORECAST, forecast
from nimmt_agents.networks.master.opponent_statistics import STATISTICS, OpponentStatistics
from nimmt_agents.networks.master.win_probability import WIN, rounds_to_go, spread, win_probs
from nimmt_env import Phase, View
from nimmt_env.plumbing import Array

# What means nothing in the base game, and what would tie the network to one target.
_LEFT_OUT = (
    *("variant_", "known_", "offered", "odd", "on_marked", "rival", "phase_draft", "phase_confer"),
    *("phase_special", "score_own", "score_target", "score_few_rounds", "score_last_round"),
)
_BORROWED = {
    group: {name: top for name, top in tops.items() if not name.startswith(_LEFT_OUT)}
    for group, tops in ENTITIES.features.items()
}
_OWN = {
    "card": FORECAST,
    "row": {"win_forgone": 100},
    "seat": {"win_prob": 100, "win_slope": 120, **STATISTICS},
    "table": {"to_target": 1, "rounds_to_go": 120, "win_prob": 100, "win_slope": 120},
}
_FEATURES: Features = {group: _BORROWED[group] | _OWN[group] for group in _BORROWED}


class MasterGroups(EntityGroups):
    """Without a target, it tells nothing of the scores."""

    features = _FEATURES

    def __init__(self) -> None:
        self.statistics = OpponentStatistics()

    def observe(self, view: View) -> None:
        self.statistics.observe(view)

    def encode(self, view: View) -> dict[str, Array]:
        own = _win_features(view) if view.rules.target else {}
        own["card"] = forecast(view)
        found = {}
        for group, entities in ENTITIES.groups(view).items():
            tops, known = self.features[group], list(ENTITIES.features[group])
            names, used = list(tops), int(entities[..., 0].any(axis=0).sum())
            found[group] = np.zeros((*entities.shape[:2], len(names)), np.uint8)
            members = found[group][:, :used]
            borrowed = entities[:, :used, [known.index(name) for name in _BORROWED[group]]]
            members[..., : borrowed.shape[2]] = borrowed
            if not view.rules.target:
                members[..., [name.startswith("score_") for name in names]] = 0
            for name, values in own.get(group, {}).items():
                capped = np.minimum(values[:, :used] + 0.5, tops[name])
                members[..., names.index(name)] = capped * members[..., 0]
        found["seat"][:, 1 : view.rules.players, -len(STATISTICS) :] = self.statistics.recall(view)
        return found


def _win_features(view: View) -> dict[str, dict[str, Array]]:
    """A seat's slope is how much a bullhead of its own moves this seat's win probability."""
    rounds = rounds_to_go(view, view.scores, view.turn)
    probs = win_probs(view.scores, rounds)
    own = np.arange(view.rules.players) == 0
    slopes = 40 * WIN * probs[:, :1] * abs(own - probs) / spread(rounds)
    seats = {"win_prob": 100 * probs, "win_slope": slopes}
    table = {"to_target": np.ones((len(view), 1)), "rounds_to_go": 20 * rounds[:, None]}
    rows = {"win_forgone": 8 * WIN * _forgone(view)} if (view.phase == Phase.ROW).any() else {}
    return {"seat": seats, "table": seats | table, "row": rows}


def _forgone(view: View) -> Array:
    """(N, rows): at a row choice, how much less likely each makes the win than the best does."""
    outcomes = (view.scores + paid for paid in view.row_outlook.paid.swapaxes(0, 1))
    after = (win_probs(each, rounds_to_go(view, each, view.turn + 1)) for each in outcomes)
    probs = np.column_stack([each[:, 0] for each in after])
    return probs.max(axis=1, keepdims=True) - probs
