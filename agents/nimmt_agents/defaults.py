"""What a person gets without asking, in the terminal and in the browser alike."""

from dataclasses import replace

from nimmt_env import Rules

TARGET = 66


def full_game(rules: Rules) -> Rules:
    """To 66, unless the variant is one round only."""
    try:
        return replace(rules, target=TARGET)
    except ValueError:
        return rules


def best_player(rules: Rules) -> str:
    """The strongest shipped agent that answers at once."""
    return "master" if _is_official(rules) else "heuristic"


def best_reviewer(rules: Rules) -> str:
    """The strongest shipped agent that has `values`."""
    return "master" if _is_official(rules) else "search"


def _is_official(rules: Rules) -> bool:
    """One of the nine games, on the standard board and with the standard bullheads."""
    board = "cards", "rows", "row_size", "hand_size", "bullheads"
    return not rules.is_house_rule and all(getattr(rules, k) == getattr(Rules, k) for k in board)
