"""Every backend and adapter, against the numpy engine."""

import pytest

from nimmt_env import Rules
from support.conformance import SUBJECTS, NumbaBatch, conform
from support.forms import TOO_LOW

BOARDS = [
    {"players": 2, "cards": 3, "rows": 1, "row_size": 1, "hand_size": 1},
    {"players": 2, "rows": 2, "row_size": 10, "hand_size": 51},
    {"players": 2, "rows": 8, "row_size": 10, "hand_size": 48},
    {"players": 10, "rows": 8, "row_size": 1, "hand_size": 9},
    {"players": 10, "rows": 1, "row_size": 10, "hand_size": 10},
    {"players": 3, "cards": 17, "rows": 2, "row_size": 3, "hand_size": 5, "rounds": 3},
]
OTHER = {"observation": "planes", "actions": "card"}
CASES = [
    *(({"players": n, "target": 20}, {}) for n in range(2, 11)),
    *(({"players": n, "variant": "tactics", "row_choice": "cheapest"}, {}) for n in (2, 5, 10)),
    *((board, {}) for board in BOARDS),
    *(({"variant": name, "players": 3}, OTHER) for name in Rules.variants()),
    ({"rounds": 2}, {"reward": "relative"}),
    ({"target": 66, "players": 5}, {"reward": "win"}),
    ({"rounds": 2}, {"position": TOO_LOW | {"scores": [99, 254, 256, 70_000]}}),
]


@pytest.mark.parametrize(
    ("subject", "rules", "options"),
    [(each, *case) for each in SUBJECTS for case in CASES if each.serves(Rules(**case[0]))],
    ids=lambda value: "-".join(map(str, value.values())) if isinstance(value, dict) else None,
)
def test_the_same_deals_and_moves_give_the_same_game(subject, rules, options):
    conform(subject, Rules(**rules), **options)


@pytest.mark.parametrize("subject", SUBJECTS[:2])
@pytest.mark.parametrize("tables", [1, 63, 64, 65, 127, 128, 129, 193])
def test_sizes_around_the_kernels_blocks(subject, tables):
    conform(subject, Rules(players=3, hand_size=4, rounds=2), tables)


def test_the_suite_notices_a_wrong_reward():
    class Generous(NumbaBatch):
        def look(self, out):
            return super().look(out) | {"reward": out.reward.clip(-3)}

    with pytest.raises(AssertionError, match="reward"):
        conform(Generous, Rules())
