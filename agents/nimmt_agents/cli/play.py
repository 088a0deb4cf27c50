"""`nimmt play`: a person in seat 0 against agents, in the terminal."""

import secrets
import time
from functools import cache
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.text import Text

from nimmt_agents.cli import common
from nimmt_agents.cli.commentary import step_aloud
from nimmt_agents.cli.prompt import ask_person
from nimmt_agents.neural.reading import fits
from nimmt_env import Rules, View
from nimmt_env.backends import make_engine
from nimmt_env.engine import chance
from nimmt_env.engine.core import Engine
from nimmt_env.engine.state import Phase
from nimmt_env.play.driver import Seating, ask, load_opponents, named
from nimmt_env.records import recording_to
from nimmt_env.render.scene import printable, scene_of, seat_names
from nimmt_env.render.text import card, text

_AGAINST = (
    "An agent for every other seat, or repeat it for one per seat. Default: the best at hand."
)


def play(
    context: typer.Context,
    against: Annotated[list[str] | None, typer.Option(help=_AGAINST)] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Repeat a game's deals.")] = None,
    record: Annotated[Path | None, typer.Option(help="Add the finished game to this file.")] = None,
    pace: Annotated[float, typer.Option(min=0, max=60, help="Seconds between cards.")] = 0.6,
    players: Annotated[
        int | None,
        typer.Option(help="Default: 4, or one more than the agents.", rich_help_panel="Rules"),
    ] = None,
    variant: common.Variant = "classic",
    rounds: common.Rounds = None,
    target: common.Target = None,
    row_choice: common.RowChoice = "agent",
    cards: common.Cards = Rules.cards,
    rows: common.Rows = Rules.rows,
    row_size: common.RowSize = Rules.row_size,
    hand_size: common.HandSize = Rules.hand_size,
) -> None:
    """Play against agents: to 66, unless --rounds or --target says otherwise."""
    if players is None:
        context.params["players"] = len(against) + 1 if against and len(against) > 1 else 4
    if rounds is None and target is None and variant != "buffalo":
        context.params["target"] = 66
    rules = common.rules_of(context)
    opponents = load_opponents(against or _strongest(rules), rules)
    names = ["you", *(name for name, _ in opponents)]
    seed = secrets.randbelow(1_000_000) if seed is None else seed
    engine, out = make_engine(rules, 1, "numpy"), common.console()
    if record:
        engine.observer = recording_to(record, lambda table: names)
    engine.seed(seed)
    engine.new_game()

    goal = "Beat the buffalo as a team" if variant == "buffalo" else "Take the fewest bullheads"
    out.print(Text.assemble(f"{goal}. ", card(55), " is card 55, which has 7 bullheads."))
    out.print(f"Type ? for advice, q to quit. This game is --seed {seed}.")
    seating = Seating(opponents, np.arange(-1, rules.players - 1)[:, None])
    try:
        _run(engine, seating, names, seed, pace if out.is_terminal else 0)
    except (EOFError, KeyboardInterrupt):
        if engine.state.phase.item() != Phase.OVER:
            out.print("\nYou left the game" + (", so it was not recorded." if record else "."))
            return
    if record:
        out.print(f"Added the game to {printable(record)}.", soft_wrap=True)


def _strongest(rules: Rules) -> str:
    return "champion" if fits(rules) else "heuristic"


def _run(engine: Engine, seating: Seating, names: list[str], seed: int, pace: float) -> None:
    out, state, shown = common.console(), engine.state, seat_names(engine.rules, names)
    rng = np.random.default_rng([chance.seed_key(seed, "opponents")])
    adviser = cache(lambda: named(_strongest(engine.rules), engine.rules))

    def advise() -> tuple[str, int]:
        name, agent = adviser()  # with its own generator, so that asking changes nothing
        return name, int(ask(name, agent, View(state, 0), np.random.default_rng(seed))[0])

    while state.phase.item() != Phase.OVER:
        actions = seating.actions(engine, rng)[0]
        if state.deciding[0].item():
            out.print(Text("\n") + text(scene_of(state, 0, 0, names)), soft_wrap=True)
            actions[0] = ask_person(state, shown, advise)
        for event in step_aloud(engine, actions, shown):
            out.print(Text("  ") + event.words, soft_wrap=True)
            time.sleep(pace)
