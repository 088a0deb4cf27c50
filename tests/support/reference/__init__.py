"""6 nimmt! at one table in plain Python, written from the rules, with no code from the engine.

Chance is an input: `deal` takes each round's position, and `step` one slot action per seat.

    table = new_table(players=2)
    table.deal({"rows": [[12], [37], [43], [58]], "hands": [[14, 61], [15, 44]]})
    table.step([0, 1])
"""

from .base import Table, bullheads, total
from .buffalo import SPECIALS, Buffalo
from .variants import EvenOdd, Flip, JumpingCow, Mountain, Pro, Tactics, TwoEnded

__all__ = ["SPECIALS", "VARIANTS", "bullheads", "new_table", "total"]

VARIANTS = {
    "classic": Table,
    "tactics": Tactics,
    "pro": Pro,
    "even_odd": EvenOdd,
    "mountain": Mountain,
    "jumping_cow": JumpingCow,
    "flip": Flip,
    "buffalo": Buffalo,
    "two_ended": TwoEnded,
}


def new_table(variant="classic", **rules):
    return VARIANTS[variant](**rules)
