"""Which rules OpenSpiel can play, how large their games are, and the boards that can be solved."""

from math import comb, factorial, log10, perm, prod

from nimmt_env.engine.cards import BULLHEADS
from nimmt_env.engine.classic import Classic
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.variants import GAMES


def boards() -> dict[str, Rules]:
    """The named boards, on which exploitability takes from seconds to minutes."""
    return {
        "tiny": Rules(players=2, cards=7, rows=2, row_size=2, hand_size=2),
        "trio": Rules(players=3, cards=8, rows=2, row_size=2, hand_size=2),
        "small": Rules(players=2, cards=9, rows=2, row_size=2, hand_size=3),
    }


def require_playable(rules: Rules) -> None:
    plain = {
        name: game for name, game in GAMES.items() if game.deal_example == Classic.deal_example
    }
    dealt = [name for name, game in plain.items() if not game.setup.rival]
    if rules.variant not in dealt:
        raise ValueError(
            f"The {rules.variant} variant is not in OpenSpiel, where chance deals only rows and "
            f"hands, to players who compete. Choose from: {', '.join(dealt)}."
        )
    most_rounds(rules)


def most_rounds(rules: Rules) -> int:
    if rules.last_round:
        return rules.last_round
    if rules.players * rules.hand_size <= rules.rows * (rules.row_size - 1):
        raise ValueError(
            "On this board a round can pass without a row being taken, so a game to a target has "
            "no longest length, which OpenSpiel needs. Give rounds as well."
        )
    return rules.players * ((rules.target or 0) - 1) + 1


def most_bullheads(rules: Rules) -> int:
    """A bound on one player's final score."""
    deck = int(BULLHEADS[: rules.deck + 1].sum())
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
