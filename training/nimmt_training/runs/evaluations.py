"""A run's evaluations against its opponents, as a table and as a learning curve."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from nimmt_agents import evaluate
from nimmt_agents.experiments import FIGURES, plot_curve
from nimmt_training.config import Config
from nimmt_training.runs import checkpoint
from nimmt_training.runs.outputs import Outputs

_SEED = 1_000_003  # apart from the arena's default, which stays fresh for final figures


def evaluated(agent: Any, config: Config) -> dict[str, float]:
    result = evaluate(agent, config.opponents, config.evaluate_deals, _SEED, rules=config.rules)
    return {name: getattr(result, name) for name in FIGURES}


def summary(metrics: Mapping[str, float]) -> dict[str, float]:
    """Those of an update's metrics that stand beside an evaluation."""
    names = "learning_rate", "value_loss", "explained_variance", "approx_kl"
    entropy = -metrics["train/entropy_loss"]
    return {name: metrics[f"train/{name}"] for name in names} | {"entropy": entropy}


def write_csv(outputs: Outputs, evaluations: list[dict[str, float]]) -> None:
    if evaluations:
        writer = csv.DictWriter(text := io.StringIO(), list(evaluations[0]))
        writer.writeheader()
        writer.writerows(evaluations)
        outputs.write_bytes("progress.csv", text.getvalue().encode())


def draw_curve(
    outputs: Outputs, config: Config, evaluations: Sequence[Mapping[str, float]], label: str
) -> None:
    config = replace(config, evaluate_deals=min(config.evaluate_deals, 400))
    baselines = {name: evaluated(name, config) for name in ("random", "greedy", "heuristic")}
    figure = plot_curve(evaluations, baselines, config.opponents, label)
    figure.savefig(picture := io.BytesIO(), format="png")
    outputs.write_bytes(checkpoint.CURVE, picture.getvalue())
