"""How a run is doing: its evaluations, logs and learning curve."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from nimmt_agents import evaluate
from nimmt_agents.evaluation.plots import plot_curve
from nimmt_agents.evaluation.results import FIGURES
from nimmt_training.runs import checkpoint
from nimmt_training.runs.board import Board
from nimmt_training.runs.checkpoint import Run
from nimmt_training.runs.config import Config
from nimmt_training.runs.learner import Learner
from nimmt_training.runs.outputs import Outputs

_SEED = 1_000_003  # apart from the arena's default, which stays fresh for final figures


def log(run: Run, learner: Learner, board: Board) -> str:
    """Evaluate the learner and note the result. Returns a line to show."""
    figures = _measure(learner.agent(), run.config)
    row = {"steps": run.steps, "seconds": round(run.seconds, 1), **figures, **run.statistics}
    run.evaluations.append(row)
    board.note(run.steps, "evaluation", figures)
    board.note(run.steps, "training", run.statistics)
    return (
        f"{run.steps:>13,} steps {run.seconds:6.0f} s   {row['bullheads']:5.2f} ± "
        f"{row['bullheads_ci']:.2f} bullheads a round, margin {row['margin']:+.2f}"
    )


def write_log(outputs: Outputs, evaluations: list[dict[str, float]]) -> None:
    if evaluations:
        writer = csv.DictWriter(text := io.StringIO(), list(evaluations[0]))
        writer.writeheader()
        writer.writerows(evaluations)
        outputs.write_bytes("progress.csv", text.getvalue().encode())


def draw_curve(
    outputs: Outputs, config: Config, evaluations: Sequence[Mapping[str, float]], label: str
) -> None:
    config = replace(config, evaluate_deals=min(config.evaluate_deals, 400))
    baselines = {name: _measure(name, config) for name in ("random", "greedy", "heuristic")}
    figure = plot_curve(evaluations, baselines, config.opponents, label)
    figure.savefig(picture := io.BytesIO(), format="png")
    outputs.write_bytes(checkpoint.CURVE, picture.getvalue())


def _measure(agent: Any, config: Config) -> dict[str, float]:
    result = evaluate(agent, config.opponents, config.evaluate_deals, _SEED, rules=config.rules)
    return {name: getattr(result, name) for name in FIGURES}
