"""The matrices of a master's network of before version 6, which saw and did less, as today's."""

import numpy as np

from nimmt_agents.networks.entity import CHOICES
from nimmt_agents.networks.master.features import MasterGroups
from nimmt_agents.networks.master.opponent_statistics import STATISTICS
from nimmt_agents.networks.master.specials import SAVINGS
from nimmt_env.plumbing import Array

_NEW = (
    *("variant_", "known_", "offered", "odd", "on_marked", "rival", "phase_draft", "phase_confer"),
    *("phase_special", "score_own", "score_target", "score_few_rounds", "score_last_round"),
    *("strict_", "loose_", "game_", *SAVINGS["table"], "saves"),
)
_FORECAST = "height", "held_in_gap", "played_in_gap", "take_chance", "risk"
_LAST = {
    "card": [f"{how}_{name}" for how in ("strict", "loose") for name in _FORECAST],
    "seat": list(STATISTICS),
}


def _widened(group: str, matrix: Array) -> Array:
    """A group's matrix, with a line of zeros for each feature that it did not have."""
    names, last = [*MasterGroups.features[group]], _LAST.get(group, [])
    old = [name for name in names if not name.startswith(_NEW) and name not in last] + last
    wide = np.zeros((len(names), matrix.shape[1]), matrix.dtype)
    wide[[names.index(name) for name in old]] = matrix
    return wide


def migrated_master(weights: dict[str, Array]) -> dict[str, Array]:
    """Any of its matrices. They give the same outputs, and its one critic serves among equals."""
    found = {k: _widened(k, x) if k in MasterGroups.features else x for k, x in weights.items()}
    if (critic := weights.get("critic_head")) is not None:
        found["seat_head"] = np.zeros_like(weights["row_head"])
        found["table_head"] = np.zeros((len(critic), 2 * CHOICES), critic.dtype)
        found["self_play_head"] = np.pad(critic, ((0, 0), (0, 1)))
    return found
