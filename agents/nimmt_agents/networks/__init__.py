"""Agents that play from a network's outputs: the forward passes, and the agent file.

The names in `__all__` are public. A forward pass takes numpy, torch or JAX arrays alike.
"""

from nimmt_agents.networks.agent import Model, Network, Recurrent
from nimmt_agents.networks.entity import BULLHEADS, EntityAgent, EntityGroups, EntityPass
from nimmt_agents.networks.loading import champion, selfplay
from nimmt_agents.networks.master.agent import Master
from nimmt_agents.networks.master.belief_features import BeliefFeatures
from nimmt_agents.networks.master.features import MasterGroups
from nimmt_agents.networks.master.migration import migrated_master
from nimmt_agents.networks.master.win_probability import potential
from nimmt_agents.networks.members import Members
from nimmt_agents.networks.memory import Memory
from nimmt_agents.networks.mlp import MlpAgent
from nimmt_agents.networks.normalised import Normalised, Statistics
from nimmt_agents.networks.npz import read_arrays, write_arrays
from nimmt_agents.networks.onnx_agent import OnnxAgent
from nimmt_agents.networks.provenance import Training
from nimmt_agents.networks.reading import Reading, is_standard
from nimmt_agents.networks.shared import SharedAgent, SharedPass
from nimmt_agents.networks.stored import Stored

__all__ = [
    "BULLHEADS",
    "BeliefFeatures",
    "EntityAgent",
    "EntityGroups",
    "EntityPass",
    "Master",
    "MasterGroups",
    "Members",
    "Memory",
    "MlpAgent",
    "Model",
    "Network",
    "Normalised",
    "OnnxAgent",
    "Reading",
    "Recurrent",
    "SharedAgent",
    "SharedPass",
    "Statistics",
    "Stored",
    "Training",
    "champion",
    "is_standard",
    "migrated_master",
    "potential",
    "read_arrays",
    "selfplay",
    "write_arrays",
]
