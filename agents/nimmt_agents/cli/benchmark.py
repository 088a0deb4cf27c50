"""`nimmt benchmark`."""

from typing import Annotated

import typer

from nimmt_agents.cli import common
from nimmt_agents.cli.output import Output
from nimmt_agents.evaluation import suite


def benchmark(
    agent: Annotated[
        str, typer.Argument(help="A name, file.py:function, module:attribute or a model file.")
    ],
    quick: Annotated[bool, typer.Option("--quick", help="Play a tenth of the deals.")] = False,
    as_json: common.Json = False,
    markdown: common.Markdown = False,
    plot: common.Plot = None,
    out: common.Out = None,
    workers: common.Workers = 1,
    ray: common.Ray = None,
) -> None:
    """Play the standard suite, and print the agent's scorecard beside the shipped agents'."""
    Output(as_json, markdown, plot).show(
        lambda: suite.benchmark(
            agent, quick=quick, workers=workers, ray=ray, out=out, progress=True
        )
    )
