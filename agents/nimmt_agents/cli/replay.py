"""`nimmt replay`: check recorded games, and print them or draw one as a GIF."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.text import Text

from nimmt_agents.cli.common import HouseRules, Records, console, existing, too_few_games
from nimmt_env import Event, Phase, Record, Tables, read_records, seat_names
from nimmt_env.plumbing import atomic, check_writable, plural, printable, whole


def replay(
    context: typer.Context,
    file: Records,
    game: Annotated[int | None, typer.Option(min=1, help="Only this game, from 1.")] = None,
    seat: Annotated[int | None, typer.Option(help="Show only this seat's hand, from 0.")] = None,
    pause: Annotated[bool, typer.Option("--pause", help="Wait for Enter at each turn.")] = False,
    brief: Annotated[bool, typer.Option("--brief", help="Print one line per game.")] = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Warn of a bad game, and go on.")
    ] = False,
    gif: Annotated[Path | None, typer.Option(help="Draw the first game, or --game, here.")] = None,
    variant: HouseRules = None,
) -> None:
    """Check recorded games against the rules, and print them turn by turn."""
    shown, out = printable(existing(file)), console()
    if gif and check_writable(gif).suffix.lower() != ".gif":
        raise ValueError(f"--gif writes a GIF, so {printable(gif)} must end in .gif. Rename it.")
    if gif and gif.exists() and gif.samefile(file):
        raise ValueError(f"The GIF would replace the records in {shown}. Give it another name.")
    # A skipped game is told in one line, not as a Python warning.
    context.with_resource(warnings.catch_warnings(action="always", category=UserWarning))
    warnings.showwarning = lambda message, *_: console(stderr=True).print(message, soft_wrap=True)
    last = game or (1 if gif else None)
    number = 0
    for number, record in enumerate(read_records(file, skip_bad=skip_bad, variant=variant), 1):
        if last and number < last:
            continue
        if seat is not None:
            whole("--seat", seat, 0, record.rules.players - 1)
        names = seat_names(record.rules, record.names)
        scores = ", ".join(f"{n} {score}" for n, score in zip(names, record.scores, strict=True))
        summary = f": {record.rules.variant}; {scores}" if brief or gif else ""
        out.print(f"Game {number}, from line {record.line}{summary}", style="bold", soft_wrap=True)
        if gif:
            _draw(record, seat, gif)
            out.print(f"Wrote {printable(gif)}.", soft_wrap=True)
        elif not brief:
            pause = _print(record, seat, pause)
        if number == last:
            return
    if last or not number:
        raise too_few_games(file, number)
    out.print(f"Checked {plural(number, 'game')}.")


def _moments(record: Record) -> Iterator[Tables | Event]:
    """The table before each turn and each draft, and the events that have something to say."""
    tables = record.start()
    for actions in record.actions:
        if tables.phase == Phase.PLAY or (tables.phase == Phase.DRAFT and not tables.hands.any()):
            yield tables
        events: list[Event] = []
        tables.step(actions[None], watch=events.append)
        yield from filter(Event.text, events)


def _print(record: Record, seat: int | None, pause: bool) -> bool:
    """Returns whether to go on pausing, which is of no use once the input has ended."""
    out = console()
    for moment in _moments(record):
        if isinstance(moment, Event):
            out.print(Text("  ") + moment.text(record.names), soft_wrap=True)
            continue
        out.print(Text("\n") + moment.draw(0, seat, record.names).text(), soft_wrap=True)
        try:
            if pause and out.input("Press Enter to go on, or q to quit: ").strip() == "q":
                raise typer.Exit
        except EOFError:
            pause = False
    out.print()
    return pause


def _draw(record: Record, seat: int | None, path: Path) -> None:
    from nimmt_agents.cli.gif import write_gif

    def frame(moment: Tables | Event) -> tuple[Any, int]:
        caption = moment.text(record.names).plain if isinstance(moment, Event) else ""
        return moment.draw(seat=seat, names=record.names).picture(caption), _shown_for(moment)

    with atomic(path) as file:
        write_gif(file, map(frame, _moments(record)))


def _shown_for(moment: Tables | Event) -> int:
    """In milliseconds."""
    if isinstance(moment, Tables):
        return 900
    if moment.move and moment.move.kind == "draft":
        return 400
    return {"game_over": 4000, "round_over": 2000}.get(moment.kind, 2000 if moment.took else 900)
