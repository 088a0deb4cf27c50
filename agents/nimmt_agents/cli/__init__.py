"""The `nimmt` command."""

import sys

import typer

from nimmt_agents.cli import common
from nimmt_agents.cli.arena import arena, compare, ladder
from nimmt_agents.cli.benchmark import benchmark
from nimmt_agents.cli.dataset import dataset
from nimmt_agents.cli.exploitability import exploitability
from nimmt_agents.cli.output import with_csv_target
from nimmt_agents.cli.play import play
from nimmt_agents.cli.replay import replay

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (arena, compare, ladder, benchmark, exploitability, dataset, play, replay):
    app.command()(command)


@app.callback()
def _about() -> None:
    """Measure agents, make data sets, and play and replay games of 6 nimmt!"""


def main() -> None:
    common.run(lambda: app(with_csv_target(sys.argv[1:])))
