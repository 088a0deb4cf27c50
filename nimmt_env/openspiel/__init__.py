"""6 nimmt! in OpenSpiel. Importing this registers `python_nimmt` and `python_nimmt_turns`.

It needs the `openspiel` extra. The names in `__all__` are the public interface.
"""

# ruff: noqa: E402
from nimmt_env.plumbing import require_extra

require_extra("openspiel", "pyspiel")

from nimmt_env.openspiel.exact import Exploitability, exploitability
from nimmt_env.openspiel.from_openspiel import to_agent
from nimmt_env.openspiel.game import load_game
from nimmt_env.openspiel.sizes import boards
from nimmt_env.openspiel.to_openspiel import to_bot, to_policy

__all__ = [
    "Exploitability",
    "boards",
    "exploitability",
    "load_game",
    "to_agent",
    "to_bot",
    "to_policy",
]
