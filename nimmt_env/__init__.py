"""A reinforcement-learning environment for the card game 6 nimmt!

The names in `__all__` are the public interface. The submodules are private.
"""

from importlib.metadata import version
from typing import Any

import gymnasium
import pettingzoo

from nimmt_env.encodings.actions import action_encoding
from nimmt_env.encodings.observations import encoder
from nimmt_env.encodings.pieces import Encoder, Piece, PieceEncoder
from nimmt_env.encodings.rewards import reward_function
from nimmt_env.engine.rules import Rules, bullheads
from nimmt_env.engine.state import Phase
from nimmt_env.envs.aec import NimmtAECEnv
from nimmt_env.envs.batch import BatchEnv, BatchStep
from nimmt_env.envs.parallel import NimmtParallelEnv
from nimmt_env.envs.solo import SoloBatch
from nimmt_env.play.agent import Agent, AgentError, every_decision
from nimmt_env.play.driver import Driver, Outcome
from nimmt_env.play.entrant import Entrant
from nimmt_env.play.events import Event
from nimmt_env.play.knowledge import Columns, History
from nimmt_env.play.lineup import Lineup
from nimmt_env.play.loading import load_agent, load_objects
from nimmt_env.play.moves import Move
from nimmt_env.play.outlooks import Landing, Outlook
from nimmt_env.play.playouts import playouts
from nimmt_env.play.rebuilding import rebuild_view
from nimmt_env.play.seat import Seat
from nimmt_env.play.tables import Tables, View
from nimmt_env.plumbing import keep_importable
from nimmt_env.records.lines import RecordError
from nimmt_env.records.parsing import read_records
from nimmt_env.records.record import Record
from nimmt_env.records.recording import record_games
from nimmt_env.records.transitions import Transition, read_transitions
from nimmt_env.render.scene import seat_names

__version__ = version("nimmt-env")
__all__ = [
    "Agent",
    "AgentError",
    "BatchEnv",
    "BatchStep",
    "Columns",
    "Driver",
    "Encoder",
    "Entrant",
    "Event",
    "History",
    "Landing",
    "Lineup",
    "Move",
    "Outcome",
    "Outlook",
    "Phase",
    "Piece",
    "PieceEncoder",
    "Record",
    "RecordError",
    "Rules",
    "Seat",
    "SoloBatch",
    "Tables",
    "Transition",
    "View",
    "action_encoding",
    "bullheads",
    "encoder",
    "env",
    "every_decision",
    "load_agent",
    "load_objects",
    "parallel_env",
    "playouts",
    "raw_env",
    "read_records",
    "read_transitions",
    "rebuild_view",
    "record_games",
    "reward_function",
    "seat_names",
]


def parallel_env(**options: Any) -> NimmtParallelEnv:
    """The PettingZoo ParallelEnv. Takes `rules=` or its fields, and the env options."""
    return NimmtParallelEnv(**options)


def env(**options: Any) -> NimmtAECEnv:
    """The PettingZoo AEC env. Takes what `parallel_env` takes."""
    return NimmtAECEnv(**options)


raw_env = NimmtAECEnv  # PettingZoo's name for the AEC class. `env` adds no wrapper to it

# A pickle names a class by its module, and the private ones may move.
for _kind in (BatchStep, History, Move, Outcome, Outlook, Phase, Record, Rules, Transition):
    _kind.__module__ = __name__

keep_importable(__name__, {"actions": "play.moves", "rules": "engine.rules"})
gymnasium.register(
    "Nimmt-v0",
    entry_point="nimmt_env.envs.single:NimmtEnv",
    vector_entry_point="nimmt_env.envs.vector:NimmtVectorEnv",
)
if hasattr(pettingzoo, "register"):  # from PettingZoo 1.27
    pettingzoo.register("parallel", "Nimmt-v0", "nimmt_env:parallel_env")
    pettingzoo.register("aec", "Nimmt-v0", "nimmt_env:env")
