"""The nine games as classes to inherit from, and what a house rule is written with."""

from nimmt_env.engine.branchless import (
    assign,
    count,
    first,
    highest,
    index_of,
    indices,
    look_up,
    lowest,
    one_hot,
    only,
    pick,
    some,
    total,
)
from nimmt_env.engine.classic import Classic
from nimmt_env.engine.control import anywhere, while_any
from nimmt_env.engine.setup import Setup
from nimmt_env.engine.state import Field
from nimmt_env.engine.variants.buffalo import Buffalo
from nimmt_env.engine.variants.even_odd import EvenOdd
from nimmt_env.engine.variants.flip import Flip
from nimmt_env.engine.variants.jumping_cow import JumpingCow
from nimmt_env.engine.variants.mountain import Mountain
from nimmt_env.engine.variants.pro import Pro
from nimmt_env.engine.variants.tactics import Tactics
from nimmt_env.engine.variants.two_ended import TwoEnded
from nimmt_env.variants.checking import check_variant

__all__ = [
    "Buffalo",
    "Classic",
    "EvenOdd",
    "Field",
    "Flip",
    "JumpingCow",
    "Mountain",
    "Pro",
    "Setup",
    "Tactics",
    "TwoEnded",
    "anywhere",
    "assign",
    "check_variant",
    "count",
    "first",
    "highest",
    "index_of",
    "indices",
    "look_up",
    "lowest",
    "one_hot",
    "only",
    "pick",
    "some",
    "total",
    "while_any",
]
