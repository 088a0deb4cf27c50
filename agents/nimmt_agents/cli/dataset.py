"""`nimmt dataset`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import nimmt_agents
from nimmt_agents.cli import common
from nimmt_agents.datasets.episodes import minari_path
from nimmt_env.plumbing import plural, printable


def _encoding(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Encodings")


def _is_record_file(source: str) -> bool:
    return source.lower().endswith(".jsonl") and not source.startswith("cmd:")


@common.with_rules
def dataset(
    sources: Annotated[list[str], typer.Argument(help="Agents, in seat order; or record files.")],
    out: Annotated[Path, typer.Option(help="The folder to write, or to go on in.")],
    games: Annotated[int | None, typer.Option(help="Games to play. Default: 10,000.")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the deals. Default: 0.")] = None,
    records: Annotated[
        bool, typer.Option("--records", help="Take the sources as record files, as for .jsonl.")
    ] = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Warn of a bad recorded game, and go on.")
    ] = False,
    minari: Annotated[
        str | None, typer.Option(help="Also export it to Minari, as in nimmt/greedy-v0.")
    ] = None,
    observation: Annotated[str, _encoding("'features', 'planes' or 'entities'.")] = "features",
    actions: Annotated[str, _encoding("'slot' or 'card'.")] = "slot",
    reward: Annotated[str | None, _encoding("'penalty', 'relative' or 'win'.")] = None,
    **fields: Any,
) -> None:
    """Write the decisions of agents, or of recorded games, as Parquet shards."""
    fields |= {key: value for key, value in [("games", games), ("seed", seed)] if value is not None}
    files = [records or _is_record_file(each) for each in sources]
    if any(files) and (fields.keys() & {"games", "seed"} or not all(files)):
        raise ValueError("Record files give all their games: leave out agents, --games and --seed.")
    if skip_bad and not any(files):
        raise ValueError("--skip-bad is for record files. Leave it out, or add --records.")
    if minari is not None:
        minari_path(minari)
    fields |= {"observation": observation, "actions": actions, "reward": reward, "progress": True}
    try:
        if any(files):
            made = nimmt_agents.records_to_dataset(out, sources, skip_bad=skip_bad, **fields)
        else:
            made = nimmt_agents.write_dataset(out, sources, **fields)
        print(
            f"{printable(out)} holds {plural(made.decisions, 'decision')} from "
            f"{plural(made.games, 'game')}, in {plural(made.shards, 'shard')}."
        )
        if minari is not None:
            place = nimmt_agents.export_minari(made.folder, minari, progress=True)
            print(f"Minari has it as {minari}, in {printable(place)}.")
    except KeyboardInterrupt:
        print("Interrupted. Repeat the command to go on from the whole shards.", file=sys.stderr)
        raise
