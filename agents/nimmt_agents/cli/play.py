"""`nimmt play`: a person in seat 0 against agents, in the terminal."""

import secrets
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from rich.text import Text

from nimmt_agents.cli import common
from nimmt_agents.cli.person import Person
from nimmt_agents.defaults import best_player, full_game
from nimmt_env import Driver, Event, Lineup, Rules, Tables, record_games
from nimmt_env.plumbing import plural, printable, seed_key

_AGAINST = (
    "An agent for every other seat, or repeat it for one per seat. Default: the best at hand."
)


@partial(common.with_rules, defaults=True)
def play(
    context: typer.Context,
    against: Annotated[list[str] | None, typer.Option(help=_AGAINST)] = None,
    adviser: Annotated[
        str | None, typer.Option(help="The agent that answers ?. Default: the best at hand.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Repeat a game's deals.")] = None,
    record: Annotated[Path | None, typer.Option(help="Add the finished game to this file.")] = None,
    pace: Annotated[float, typer.Option(min=0, max=60, help="Seconds between cards.")] = 0.6,
    players: Annotated[
        int | None,
        typer.Option(help="Default: 4, or one more than the agents.", rich_help_panel="Rules"),
    ] = None,
    **fields: Any,
) -> None:
    """Play against agents: to 66, unless --rounds or --target says otherwise."""
    if players is None:
        players = len(against) + 1 if against and len(against) > 1 else 4
    rules = Rules(players=players, **fields)
    if not fields.keys() & {"rounds", "target"}:
        rules = full_game(rules)
    seed = secrets.randbelow(1_000_000) if seed is None else seed
    tables, out = Tables.deal(1, seed, rules=rules, backend="numpy"), common.console()
    lineup = context.with_resource(Lineup())
    strongest = best_player(rules)
    opponents = [
        each if each.stateless or not seat else lineup.add(each.name, rules, fresh=True)
        for seat, each in enumerate(lineup.opponents(against or strongest, rules))
    ]  # so that none holds two hands
    names = ["you", *(entrant.name for entrant in opponents)]
    person = Person(names, lineup.add(adviser or strongest, rules, fresh=True), seed)
    if record:
        record_games(tables, record, lambda table: names)

    def tell(event: Event) -> None:
        if words := event.text(names):
            out.print(Text("  ") + words, soft_wrap=True)
            time.sleep(pace * out.is_terminal)

    goal = "Beat the buffalo as a team" if rules.cooperative else "Take the fewest bullheads"
    card = min(55, rules.cards) if rules.bullheads else 55
    heads = int(rules.card_bullheads[card])
    out.print(f"{goal}. {card}({heads}) is card {card}, which has {plural(heads, 'bullhead')}.")
    out.print(f"Type ? for advice, q to quit. This game is --seed {seed}.")
    rng = np.random.default_rng([seed_key(seed, "opponents")])
    with suppress(KeyboardInterrupt):
        Driver(tables, [person, *opponents], rng).run(tell)
    if not tables.done.all():
        out.print("\nYou left the game" + (", so it was not recorded." if record else "."))
    elif record:
        out.print(f"Added the game to {printable(record)}.", soft_wrap=True)
