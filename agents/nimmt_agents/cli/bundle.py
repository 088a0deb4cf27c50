"""`nimmt bundle`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import nimmt_agents
from nimmt_agents.cli import common
from nimmt_env.plumbing import printable


@common.with_rules
def bundle(
    agent: Annotated[str, typer.Argument(help="A network: a name, or an .npz, .onnx or .zip.")],
    out: Annotated[Path, typer.Option(help="The new folder.")],
    quick: Annotated[bool, typer.Option("--quick", help="Play a tenth of the suite.")] = False,
    workers: common.Workers = 1,
    **fields: Any,
) -> None:
    """Make a folder to share: a network's weights, its scorecard and a model card."""
    folder = nimmt_agents.bundle(agent, out, quick=quick, workers=workers, progress=True, **fields)
    files = ", ".join(sorted(each.name for each in folder.iterdir()))
    print(f"Wrote {printable(out)}: {files}. The folder is an agent's spec.")
