"""The variants. Each is one file, and one entry here."""

from collections.abc import Callable
from typing import Any

from nimmt_env.engine import naming, rules
from nimmt_env.engine.classic import Classic
from nimmt_env.engine.variant import Variant
from nimmt_env.engine.variants.buffalo import Buffalo
from nimmt_env.engine.variants.even_odd import EvenOdd
from nimmt_env.engine.variants.flip import Flip
from nimmt_env.engine.variants.jumping_cow import JumpingCow
from nimmt_env.engine.variants.mountain import Mountain
from nimmt_env.engine.variants.pro import Pro
from nimmt_env.engine.variants.tactics import Tactics
from nimmt_env.engine.variants.two_ended import TwoEnded

GAMES: dict[str, type[Classic[Any]]] = {
    "classic": Classic,
    "tactics": Tactics,
    "pro": Pro,
    "even_odd": EvenOdd,
    "mountain": Mountain,
    "jumping_cow": JumpingCow,
    "flip": Flip,
    "buffalo": Buffalo,
    "two_ended": TwoEnded,
}
naming.BUILT_IN.update(GAMES)
game_of: Callable[[rules.Rules], Variant[Any]] = rules.game_of  # with the type that it gives
