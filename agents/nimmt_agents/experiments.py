"""What the arena has that any long experiment needs. Training stands on these public names."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from nimmt_agents.bots.held_out import HELD_OUT
from nimmt_agents.cli.common import card_values, console, run
from nimmt_agents.evaluation.intervals import ratio
from nimmt_agents.evaluation.pool import local_pool
from nimmt_agents.evaluation.progress import Progress
from nimmt_agents.evaluation.report import sheets
from nimmt_agents.evaluation.results import FIGURES
from nimmt_agents.evaluation.runner import Runner
from nimmt_agents.evaluation.wording import as_typed, describe
from nimmt_agents.resuming.folder import ResumableFolder
from nimmt_agents.resuming.probes import house_rule
from nimmt_env import Rules

__all__ = [
    "FIGURES",
    "HELD_OUT",
    "Progress",
    "ResumableFolder",
    "as_typed",
    "card_values",
    "console",
    "describe",
    "house_rule",
    "local_pool",
    "plot_curve",
    "ratio",
    "require_same_agents",
    "run",
    "sheets",
]


def require_same_agents(folder: ResumableFolder, agents: Mapping[str, Rules], begun: bool) -> None:
    """Record these specs in the folder, each by its play under its rules.

    If work was `begun` there, refuse any that has changed.
    """
    with ExitStack() as stack:
        runners = {
            each: stack.enter_context(Runner(None, rules=each)) for each in {*agents.values()}
        }
        folder.require_agents([runners[agents[spec]].enter(spec) for spec in agents], agents, begun)


def plot_curve(*curves: Any) -> Any:
    """As `evaluation.plots` has it, which loads matplotlib."""
    from nimmt_agents.evaluation import plots

    return plots.plot_curve(*curves)
