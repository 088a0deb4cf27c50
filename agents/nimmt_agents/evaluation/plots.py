"""Results as matplotlib figures. No pyplot, so no window and no global state."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from nimmt_agents.evaluation.wording import describe, field_name, marked, relation
from nimmt_env import Rules
from nimmt_env.plumbing import Array, printable

Result = Any  # whatever has a Result's fields: the results know their plots, not the reverse
_MARGIN = "Margin per round (lower is better)"
_WITH_INTERVAL = "margin", "margin_ci"


class Picture(Figure):
    """A figure that shows itself in a notebook."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__((width, height), dpi=110, layout="constrained")

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png")
        return file.getvalue()


def _text(name: str) -> str:
    """A user's text, safe from matplotlib's mathematics."""
    return printable(name).replace("$", r"\$")


def _label(result: Result) -> str:
    return marked(result.agent, result.faults, result.agent in result.retired)


def _field(result: Result) -> str:
    field = marked(field_name(result.opponents), result.opponent_faults)
    return f"{relation(result.rules)} {_text(field)}: {describe(result.rules)}; 95% intervals"


def _dots(axes: Any, labels: Sequence[str], results: Sequence[Result], figure: str) -> None:
    """No figure gives no dot, and an infinite interval a dotted line across the plot."""
    names = figure, f"{figure}_ci"
    values, widths = np.array([[getattr(r, name) for r in results] for name in names], float)
    for line in np.flatnonzero(np.isinf(widths)):
        axes.axhline(line, linestyle=":")
    widths = np.nan_to_num(widths, posinf=0)
    axes.errorbar(values, range(len(results)), xerr=widths, fmt="o", capsize=4, markersize=4)
    axes.set_yticks(range(len(results)), map(_text, labels))
    axes.set_ylim(len(results) - 0.5, -0.5)
    axes.grid(alpha=0.3)


def _grid(axes: Any, margins: Array, rows: Sequence[str], columns: Sequence[str]) -> None:
    reach = max(abs(margins).max(), 0.1) * 1.5
    axes.imshow(margins, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto")
    axes.set_xticks(range(len(columns)), map(_text, columns), rotation=30, ha="right")
    axes.set_yticks(range(len(rows)), map(_text, rows))
    for (row, column), margin in np.ndenumerate(margins):
        axes.text(column, row, f"{margin:+.1f}", ha="center", va="center", fontsize=9)


def plot_result(result: Result) -> Figure:
    picture = Picture(9, 2)
    panels = {"bullheads": "Bullheads per round", "margin": _MARGIN, "win_share": "Win share"}
    for axes, (figure, label) in zip(
        picture.subplots(1, 3, sharey=True), panels.items(), strict=True
    ):
        _dots(axes, [_label(result)], [result], figure)
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.set_xlabel(label)
    picture.suptitle(_field(result))
    return picture


def plot_tournament(results: Sequence[Result], matchups: Sequence[Sequence[Result]]) -> Figure:
    names = [result.agent for result in results]
    picture = Picture(7 + 0.6 * len(names), 2 + 0.4 * len(names))
    ranking, grid = picture.subplots(1, 2)
    _dots(ranking, list(map(_label, results)), results, "margin")
    ranking.set(title="Over all fields, with 95% intervals", xlabel=_MARGIN)
    _grid(grid, np.array([[r.margin for r in row] for row in matchups]), names, names)
    grid.set(title="Margin by matchup", xlabel="Field")
    picture.suptitle(describe(results[0].rules))
    return picture


def plot_comparison(a: Sequence[Result], b: Sequence[Result], gap: float, width: float) -> Figure:
    labels = [f"{side}: {_label(r)}" for side, group in (("A", a), ("B", b)) for r in group]
    picture = Picture(10, 1.6 + 0.35 * len(labels))
    each, paired = picture.subplots(1, 2)
    _dots(each, labels, [*a, *b], "margin")
    each.set_xlabel(_MARGIN)
    paired.errorbar([gap], [0], xerr=[width], fmt="o", capsize=4)
    paired.axvline(0, color="grey", linewidth=0.8)
    paired.set(xlabel="A minus B, on paired deals", yticks=[])
    faults = sum(result.opponent_faults for result in (*a, *b))
    picture.suptitle(_field(replace(a[0], opponent_faults=faults)))
    return picture


def plot_ladder(standings: Sequence[Any], rules: Rules) -> Figure:
    picture = Picture(9, 1.4 + 0.26 * len(standings))
    labels = [marked(line.agent, line.faults, line.retired) for line in standings]
    _dots(axes := picture.subplots(), labels, standings, "rating")
    axes.set_xlabel("Rating (higher is better)")
    picture.suptitle(f"{describe(rules)}; 95% intervals")
    return picture


def plot_population(found: Any, times: Array, mixtures: Array) -> Figure:
    """`mixtures` is the path of the replicator dynamics."""
    names, lines = found.agents, np.arange(len(found.agents))
    labels = [marked(name, found.faults[name]) for name in names]
    picture = Picture(12 + 0.5 * len(names), 3 + 0.3 * len(names))
    grid, dynamics, weights = picture.subplots(1, 3, width_ratios=[2 + 0.3 * len(names), 4, 3])
    cells = [[found.payoff(name, field) for field in names] for name in names]
    margins, widths = (np.array([[c[k] for c in row] for row in cells]) for k in _WITH_INTERVAL)
    _grid(grid, margins, labels, names)
    invades = margins - margins.diagonal() < -np.hypot(widths, widths.diagonal())
    for row, column in np.argwhere(invades):
        grid.add_patch(Rectangle((column - 0.46, row - 0.46), 0.92, 0.92, fill=False))
    grid.set(title="Margin of an invader; boxed if it gains", xlabel="At a table of")
    bands = dynamics.stackplot(times, mixtures.T, edgecolor="white", linewidth=0.3)
    dynamics.legend(bands[::-1], map(_text, names[::-1]), fontsize=8)
    dynamics.set(title="Replicator dynamics", xlabel="Time", xlim=times[[0, -1]], ylim=(0, 1))
    for shift, label, key in ((-0.15, "Nash", "nash"), (0.15, "alpha-rank", "alpha_rank")):
        values, bounds = ([getattr(found, k)[n] for n in names] for k in (key, f"{key}_range"))
        (dots,) = weights.plot(values, lines + shift, "o", label=label)
        weights.hlines(lines + shift, *np.transpose(bounds), dots.get_color())
    weights.set_yticks(lines, map(_text, names))
    weights.set(title="Weights, in 95% of resamples", ylim=(len(names) - 0.5, -0.5))
    weights.legend()
    picture.suptitle(describe(found.rules))
    return picture


def plot_scorecards(cards: Sequence[tuple[str, Sequence[Result]]], lines: Sequence[str]) -> Figure:
    """The first card's margins with their intervals, and every card's in a grid."""
    picture = Picture(7 + 0.6 * len(cards), 1.5 + 0.28 * len(lines))
    own, grid = picture.subplots(1, 2)
    name, results = cards[0]
    _dots(own, lines, results, "margin")
    own.axvline(0, color="grey", linewidth=0.8)
    own.set(title=f"{_text(name)}, with 95% intervals", xlabel=_MARGIN)
    margins = np.array([[result.margin for result in card] for _, card in cards])
    _grid(grid, margins.T, [""] * len(lines), [label for label, _ in cards])
    grid.set_title("Margin, beside the shipped agents")
    return picture


def plot_curve(
    evaluations: Sequence[Mapping[str, float]],
    baselines: Mapping[str, Mapping[str, float]],
    opponents: Sequence[str],
    subject: str,
) -> Figure:
    picture = Picture(10, 3.8)
    steps = [row["steps"] for row in evaluations]
    panels = {"bullheads": "Bullheads per round", "margin": _MARGIN}
    for axes, (figure, label) in zip(picture.subplots(1, 2), panels.items(), strict=True):
        values, widths = (
            np.array([row[k] for row in evaluations]) for k in (figure, f"{figure}_ci")
        )
        axes.plot(steps, values, marker=".", label=f"{subject}, with 95% intervals")
        axes.fill_between(steps, values - widths, values + widths, alpha=0.25)
        for index, (name, baseline) in enumerate(baselines.items(), 1):
            axes.axhline(baseline[figure], color=f"C{index}", linestyle="--", label=name)
        axes.set(xlabel="Steps", ylabel=label)
    axes.legend()
    picture.suptitle(f"Against {_text(', '.join(opponents))}")
    return picture
