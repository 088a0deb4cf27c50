"""A reinforcement-learning environment for the card game 6 nimmt!

The names in `__all__` are the public interface. The submodules are private.
"""

from importlib.metadata import version
from typing import Any

import gymnasium
import pettingzoo

from nimmt_env.encodings.actions import Move
from nimmt_env.encodings.observations import Encoder
from nimmt_env.encodings.rewards import Outcome
from nimmt_env.engine.cards import bullheads
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase
from nimmt_env.envs.aec import NimmtAECEnv
from nimmt_env.envs.batch import BatchEnv, BatchStep
from nimmt_env.envs.parallel import NimmtParallelEnv
from nimmt_env.play.agent import Agent, AgentError, Seat
from nimmt_env.play.loading import load_agent
from nimmt_env.play.playouts import playouts
from nimmt_env.play.tables import Tables
from nimmt_env.play.view import History, Outlook, View
from nimmt_env.records import Record, RecordError, Transition, read_records, read_transitions

__version__ = version("nimmt-env")
__all__ = [
    "Agent",
    "AgentError",
    "BatchEnv",
    "BatchStep",
    "Encoder",
    "History",
    "Move",
    "Outcome",
    "Outlook",
    "Phase",
    "Record",
    "RecordError",
    "Rules",
    "Seat",
    "Tables",
    "Transition",
    "View",
    "bullheads",
    "env",
    "load_agent",
    "parallel_env",
    "playouts",
    "read_records",
    "read_transitions",
]


def parallel_env(**options: Any) -> NimmtParallelEnv:
    """The PettingZoo ParallelEnv. Takes `rules=` or its fields, and the env options."""
    return NimmtParallelEnv(**options)


def env(**options: Any) -> NimmtAECEnv:
    """The PettingZoo AEC env. Takes what `parallel_env` takes."""
    return NimmtAECEnv(**options)


gymnasium.register(
    "Nimmt-v0",
    entry_point="nimmt_env.envs.single:NimmtEnv",
    vector_entry_point="nimmt_env.envs.vector:NimmtVectorEnv",
)
if hasattr(pettingzoo, "register"):  # from PettingZoo 1.27
    pettingzoo.register("parallel", "Nimmt-v0", "nimmt_env:parallel_env")
    pettingzoo.register("aec", "Nimmt-v0", "nimmt_env:env")
