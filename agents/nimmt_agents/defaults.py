"""What a person gets without asking, in the terminal and in the browser alike."""

from dataclasses import replace

from nimmt_agents.networks.reading import is_standard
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
    return "master" if is_standard(rules) else "heuristic"


def best_reviewer(rules: Rules) -> str:
    """The strongest shipped agent that has `values`."""
    return "master" if is_standard(rules) else "search"
