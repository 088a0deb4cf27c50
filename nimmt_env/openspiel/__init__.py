"""6 nimmt! in OpenSpiel. Importing this registers `python_nimmt` and `python_nimmt_turns`.

It needs the `openspiel` extra. The names in `__all__` are the public interface.
"""

from importlib.util import find_spec

if not find_spec("pyspiel"):
    raise ModuleNotFoundError(
        "nimmt_env.openspiel needs this project's `openspiel` extra: pip install '.[openspiel]'.",
        name="pyspiel",
    )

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
