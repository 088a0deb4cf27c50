"""`nimmt benchmark`."""

import json
import re
from typing import Annotated

import typer

from nimmt_agents.cli import common
from nimmt_agents.evaluation import report, suite
from nimmt_env.plumbing import printable


def benchmark(
    agent: Annotated[
        str, typer.Argument(help="A name, file.py:function, module:attribute or a model file.")
    ],
    quick: Annotated[bool, typer.Option("--quick", help="Play a tenth of the deals.")] = False,
    as_json: common.Json = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown tables.")] = False,
    plot: common.Plot = None,
    workers: common.Workers = 1,
    ray: common.Ray = None,
) -> None:
    """Play the standard suite, and print the agent's scorecard beside the shipped agents'."""
    if as_json and markdown:
        raise ValueError("Choose one of --json and --markdown.")
    common.check_plot(plot)
    with common.keep_output_clean():
        card = suite.benchmark(agent, quick=quick, workers=workers, ray=ray, progress=True)
    if as_json:
        print(json.dumps(card.to_dict(), indent=2))
    elif markdown:
        print("\n\n".join(_markdown(*table) for table in _tables(card)))
    else:
        for table in _tables(card):
            common.console().print(report.make_table(*table, labels=1))
    if plot:
        common.save_plot(card.plot(), plot)


def _tables(card: suite.Scorecard) -> list[tuple[str, list[str], list[list[str]]]]:
    name = printable(card.agent)
    labels = [
        f"{line.players}p {line.field}{f' {line.game}' * bool(line.target)}" for line in suite.LINES
    ]
    own = [[label, *report.figures(r)] for label, r in zip(labels, card.results, strict=True)]
    own.append(["Overall", "", f"{card.margin:+.2f} ± {card.margin_ci:.2f}", ""])
    cards = [card.results, *card.shipped.values()]
    beside = [[label, *(f"{c[i].margin:+.2f}" for c in cards)] for i, label in enumerate(labels)]
    beside.append(["Overall", *(f"{suite.overall(c)[0]:+.2f}" for c in cards)])
    return [
        (
            f"{name} on {card.suite}, with 95% intervals",
            ["Table", "Bullheads", "Margin", "Win share"],
            own,
        ),
        ("Margin per round, beside the shipped agents", ["Table", "yours", *card.shipped], beside),
    ]


def _markdown(title: str, columns: list[str], rows: list[list[str]]) -> str:
    title = re.sub(r"([\\`*_\[\]<>|&~$!#:@])", r"\\\1", title)  # it holds the user's text
    lines = [columns, ["---", *["---:"] * (len(columns) - 1)], *rows]
    return "\n".join([f"### {title}", "", *(f"| {' | '.join(line)} |" for line in lines)])
