"""One seeded game per variant, as text, pins the rules and the cards that a seed deals.

After an intended change, rewrite the files with `python -m engine.test_playthroughs` in tests/.
"""

from random import Random

import numpy as np
import pytest

from nimmt_env import BatchEnv, Phase
from support.paths import GOLDEN
from support.reference import SPECIALS, VARIANTS

FOLDER = GOLDEN / "playthroughs"
SEED = 6
WAIT = 14
CONFERRING = ["go on", *SPECIALS, "lift"]


def numbers(cards):
    return " ".join(str(card) for card in cards if card) or "-"


def board(view):
    """The rows with what lies beside them, and the scores."""
    rows = [numbers(row) for row in view.rows[0]]
    marker = {"even_odd": "even", "mountain": "down", "jumping_cow": "cow"}.get(view.rules.variant)
    if marker == "even" and view.extras["odd"][0]:
        marker = "odd"
    for name, label in {"marker": marker, "take7": "take7", "stopped": "stop"}.items():
        for row in np.flatnonzero(view.extras.get(name, [])):
            rows[row] += f" ({label})"
    return f"rows {' | '.join(rows)}   scores {' '.join(map(str, view.scores[0]))}"


def move(view, action):
    seat, variant = view.seat[0], view.rules.variant
    if action < 10:
        return f"plays {view.hand[0, action]}"
    if action < WAIT:
        return f"row {action - 10}"
    if variant == "pro":
        return f"picks {action - WAIT}"
    if variant == "flip":
        return f"flips {view.hand[0, action - 15]}"
    if action < 25:
        return CONFERRING[action - 15]
    if action < 31:
        return f"names P{(seat + action - 25) % view.rules.players}"
    return "names the buffalo" if action == 31 else f"position {action - 32}"


def playthrough(variant):
    players = 2 if variant == "pro" else 4 if variant == "buffalo" else 3
    batch = BatchEnv(1, variant=variant, players=players, observation=None, autoreset=False)
    out = batch.reset(seed=SEED)
    rng = Random(SEED)  # `random()` is the one stream that stays the same in every Python
    lines = [f"{variant}, {players} players, seed {SEED}; seats and rows count from 0"]
    views = [batch.view(seat) for seat in range(players)]
    if variant != "pro":
        lines += [f"P{seat} holds {numbers(view.hand[0])}" for seat, view in enumerate(views)]
        lines.append(board(views[0]))
    while not out.done[0]:
        legal = [np.flatnonzero(mask) for mask in out.mask[0]]
        actions = [options[int(rng.random() * len(options))] for options in legal]
        moves = [f"P{s} {move(views[s], a)}" for s, a in enumerate(actions) if a != WAIT]
        before = views[0]
        out = batch.step([actions])
        views = [batch.view(seat) for seat in range(players)]
        new_turn = before.phase[0] == Phase.PLAY
        if new_turn and variant == "buffalo":
            moves.append(f"buffalo plays {views[0].history.played[0, before.turn[0], -1]}")
        lines.append((f"turn {before.turn[0] + 1}: " if new_turn else "  ") + ", ".join(moves))
        if views[0].phase[0] in (Phase.PLAY, Phase.OVER):
            lines.append("  " + board(views[0]))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_playthrough_is_unchanged(variant):
    assert playthrough(variant) == (FOLDER / f"{variant}.txt").read_text()


if __name__ == "__main__":
    for name in VARIANTS:
        (FOLDER / f"{name}.txt").write_text(playthrough(name))
