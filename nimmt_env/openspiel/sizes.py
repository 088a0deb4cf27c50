"""Which rules OpenSpiel can play, how large their games are, and the boards that can be solved."""

from math import comb, factorial, log10, perm, prod
from typing import Any

from nimmt_env.engine.classic import Classic
from nimmt_env.engine.naming import loaded_class
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.variants import GAMES

# The rules on which the chance nodes, the greatest length and the sum of the returns rest.
_ASSUMED = "deal", "step", "decide", "end_turn", "game_over", "penalties", "margins"


def boards() -> dict[str, Rules]:
    """The named boards, on which exploitability takes from seconds to minutes."""
    return {
        "tiny": Rules(players=2, cards=7, rows=2, row_size=2, hand_size=2),
        "trio": Rules(players=3, cards=8, rows=2, row_size=2, hand_size=2),
        "small": Rules(players=2, cards=9, rows=2, row_size=2, hand_size=3),
    }


def require_playable(rules: Rules) -> None:
    if not _is_dealt(game := loaded_class(rules.variant)):
        raise ValueError(
            f"The {rules.variant} variant is not in OpenSpiel, where chance deals only rows and "
            "hands, to players who compete. Choose from: "
            f"{', '.join(name for name, each in GAMES.items() if _is_dealt(each))}."
        )
    if changed := [name for name in _ASSUMED if getattr(game, name) is not getattr(Classic, name)]:
        raise ValueError(
            f"The {rules.variant} variant is not in OpenSpiel, since it overrides "
            f"{' and '.join(changed)}. OpenSpiel needs the base game's chance, length and scoring."
        )
    most_rounds(rules)


def _is_dealt(game: type[Classic[Any]]) -> bool:
    return game.deal_example == Classic.deal_example and not game.setup.rival


def most_rounds(rules: Rules) -> int:
    if rules.last_round:
        return rules.last_round
    if rules.is_house_rule or not rules.card_bullheads[1 : rules.deck + 1].all():
        raise ValueError(
            "Under a house rule, or with cards of no bullheads, a round might cost nobody, so a "
            "game to a target has no longest length, which OpenSpiel needs. Give rounds as well."
        )
    if rules.players * rules.hand_size <= rules.rows * (rules.row_size - 1):
        raise ValueError(
            "On this board a round can pass without a row being taken, so a game to a target has "
            "no longest length, which OpenSpiel needs. Give rounds as well."
        )
    return rules.players * ((rules.target or 0) - 1) + 1


def most_bullheads(rules: Rules) -> int:
    """A bound on one player's final score. A house rule may charge anything that fits a byte."""
    deck = int(rules.card_bullheads[: rules.deck + 1].sum())
    if rules.is_house_rule:
        deck = 255 * rules.hand_size
    return rules.target - 1 + deck if rules.target else deck * most_rounds(rules)


def deals(rules: Rules) -> int:
    """Of one round."""
    left = rules.deck - rules.rows
    hands = (comb(left - seat * rules.hand_size, rules.hand_size) for seat in range(rules.players))
    return perm(rules.deck, rules.rows) * prod(hands)


def log_endings(rules: Rules) -> float:
    """The power of ten of the tree's terminal nodes, if a row were chosen in every turn."""
    rows = rules.rows**rules.hand_size if rules.row_choice == "agent" else 1
    plays = factorial(rules.hand_size) ** rules.players * rows
    return log10(deals(rules) * plays) * most_rounds(rules)
