"""Agents for 6 nimmt!, and the arena that measures them.

The names in `__all__` are the public interface. Agents are loaded by `nimmt_env.load_agent`.
"""

from nimmt_agents.evaluation.arena import evaluate, tournament
from nimmt_agents.evaluation.result_files import load_results
from nimmt_agents.evaluation.results import Result, Tournament
from nimmt_agents.evaluation.suite import Scorecard, benchmark

__all__ = [
    "Result",
    "Scorecard",
    "Tournament",
    "benchmark",
    "evaluate",
    "load_results",
    "tournament",
]
