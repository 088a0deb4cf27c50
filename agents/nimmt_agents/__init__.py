"""Agents for 6 nimmt!, and the arena that measures them.

The names in `__all__` are the public interface. Agents are loaded by `nimmt_env.load_agent`.
"""

from nimmt_agents.bots.styles import Styles
from nimmt_agents.datasets.episodes import export_minari
from nimmt_agents.datasets.writing import Dataset, records_to_dataset, write_dataset
from nimmt_agents.evaluation.arena import evaluate, tournament
from nimmt_agents.evaluation.comparison import Comparison, compare
from nimmt_agents.evaluation.ladders import ladder
from nimmt_agents.evaluation.result_files import load_results
from nimmt_agents.evaluation.results import Result, Tournament
from nimmt_agents.evaluation.standings import Ladder
from nimmt_agents.evaluation.suite import Scorecard, benchmark
from nimmt_agents.external.text import TextAgent
from nimmt_agents.networks.agent import from_model
from nimmt_agents.on_device import jax_policy
from nimmt_agents.populations.measuring import population
from nimmt_agents.populations.results import Population
from nimmt_agents.sharing.writing import bundle
from nimmt_env.plumbing import keep_importable

__all__ = [
    "Comparison",
    "Dataset",
    "Ladder",
    "Population",
    "Result",
    "Scorecard",
    "Styles",
    "TextAgent",
    "Tournament",
    "benchmark",
    "bundle",
    "compare",
    "evaluate",
    "export_minari",
    "from_model",
    "jax_policy",
    "ladder",
    "load_results",
    "population",
    "records_to_dataset",
    "tournament",
    "write_dataset",
]

keep_importable(
    __name__,
    {
        **{name: f"bots.{name}" for name in ("baselines", "held_out", "heuristic", "search")},
        "results": "evaluation.results",
        **dict.fromkeys(("neural", "neural.shared"), ""),
        **dict.fromkeys(("reading", "neural.shared.reading"), "networks.reading"),
    },
)
