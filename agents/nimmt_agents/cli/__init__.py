"""The `nimmt` command."""

import sys

import typer

from nimmt_agents.cli import common
from nimmt_agents.cli.arena import arena, compare, ladder, population
from nimmt_agents.cli.benchmark import benchmark
from nimmt_agents.cli.bundle import bundle
from nimmt_agents.cli.dataset import dataset
from nimmt_agents.cli.exploitability import exploitability
from nimmt_agents.cli.output import with_csv_target
from nimmt_agents.cli.play import play
from nimmt_agents.cli.replay import replay
from nimmt_agents.cli.review import review
from nimmt_agents.cli.web import web

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    arena,
    compare,
    ladder,
    population,
    benchmark,
    exploitability,
    bundle,
    dataset,
    play,
    replay,
    review,
    web,
):
    app.command()(command)


@app.callback()
def _about() -> None:
    """Measure and share agents, make data sets, and play, replay and review games of 6 nimmt!"""


def _run() -> None:
    sys.argv[1:] = with_csv_target(sys.argv[1:])
    app()  # Typer expands wildcards on Windows, but only in words that it reads for itself


def main() -> None:
    common.run(_run)
