"""The rule set of each variant."""

from functools import cache

from nimmt_env.engine.rules import Rules
from nimmt_env.engine.variant import Variant
from nimmt_env.engine.variants.buffalo import Buffalo
from nimmt_env.engine.variants.fan import EvenOdd, Flip, JumpingCow, Mountain
from nimmt_env.engine.variants.pro import Pro

_GAMES: dict[str, type[Variant]] = {
    "classic": Variant,
    "tactics": Variant,  # differs only in `Rules.deck`
    "pro": Pro,
    "even_odd": EvenOdd,
    "mountain": Mountain,
    "jumping_cow": JumpingCow,
    "flip": Flip,
    "buffalo": Buffalo,
}


@cache
def game_of(rules: Rules) -> Variant:
    return _GAMES[rules.variant](rules)
