"""A step at a lone table, told card by card, for `nimmt play` and `nimmt replay`."""

from typing import NamedTuple

import numpy as np
from rich.text import Text

from nimmt_env.engine import board
from nimmt_env.engine.branchless import Array
from nimmt_env.engine.core import Engine
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variants import game_of
from nimmt_env.engine.variants.specials import PARTS
from nimmt_env.play.moves import word
from nimmt_env.render.scene import ROW_NAMES, SPECIAL_NAMES, plural, row_names
from nimmt_env.render.text import card

# By special: what each of its parts chooses.
_CHOICES = {
    "take7": ["the row that will hold six"],
    "stop": ["the row to close"],
    "replace": ["whose card to take back", "the card to play instead"],
    "insert": ["whose card to insert", "the row to insert it in"],
    "push": ["the row to push from", "the card to push", "the row to push it to"],
    "first": ["who places first"],
    "last": ["who places last"],
    "sort": ["who is next in the new order"] * len(PARTS["sort"]),
    "lift": ["the row to open"],
}


class Event(NamedTuple):
    words: Text
    state: State  # the table just after it
    notable: bool = False  # a take or a result


def special_choice(state: State) -> str:
    """What the special in use asks for now."""
    return _CHOICES[list(PARTS)[state.using.item() - 1]][state.stage.item()]


def step_aloud(engine: Engine, actions: Array, names: list[str]) -> list[Event]:
    """Apply one legal slot action per player, with wait for those who have no decision."""
    before, placings = engine.state.take(), []
    engine.step(actions[None], watch=lambda: placings.append(engine.state.take()))
    before.cost[...] = before.cleared[...] = 0
    decided = before.take()
    engine.game.decide(decided, actions.astype(np.uint8)[:, None])
    states = [decided, *placings]
    for state in states:  # the engine counts takings only at the end of a step
        state.scores += engine.game.penalties(state)
        board.note_takings(state)

    events = [Event(_decision(before, decided, actions, names), decided)]
    for old, new in zip(states, placings, strict=False):
        if new.cursor.item() > old.cursor.item():
            events.append(
                Event(_placement(old, new, names), new, (new.cost > old.cost).any().item())
            )
    if engine.state.phase.item() == Phase.OVER:
        events.append(Event(Text(_result(engine.state, names), "bold"), engine.state.take(), True))
    elif engine.state.round.item() > before.round.item():
        words = f"Round {before.round.item() + 1} is over: {_scores(states[-1], names)}"
        events.append(Event(Text(words, "bold"), states[-1], True))
    return [event for event in events if event.words]


def _result(state: State, names: list[str]) -> str:
    shares = game_of(state.rules).win_shares(state.scores)[:, 0]
    winners = " and ".join(name for name, share in zip(names, shares, strict=False) if share)
    if state.rules.variant == "buffalo":
        winners = "the team" if winners else "the buffalo"
    return f"Game over, {winners} won: {_scores(state, names)}"


def _scores(state: State, names: list[str]) -> str:
    scores = state.scores[:, 0].tolist()
    if state.rules.variant == "buffalo":
        return f"team {scores[0]}, buffalo {scores[-1]}"
    return ", ".join(f"{name} {score}" for name, score in zip(names, scores, strict=True))


def _revealed(state: State, seat: int) -> Text:
    printed, value = state.revealed[seat].item(), game_of(state.rules).values(state)[seat].item()
    return card(printed) + (f" flipped to {value}" if value != printed else "")


def _decision(old: State, new: State, actions: Array, names: list[str]) -> Text:
    """Empty where the placement that follows says it all."""
    phase, seat = old.phase.item(), int(old.deciding.argmax())
    if phase == Phase.PLAY:
        order = new.order[:, 0].argsort().tolist()
        return Text("Revealed: ") + Text(", ").join(_revealed(new, each) for each in order)
    kind, value = word(old, 0, seat, actions[seat])
    if phase == Phase.ROW or value == "none":
        return Text()
    if phase == Phase.CONFER:
        special = SPECIAL_NAMES[list(PARTS).index(str(value))]
        return Text(f"{names[seat]} {'lifted a Stop' if value == 'lift' else f'used {special}'}")
    if phase == Phase.DRAFT:
        return Text(f"{names[seat]} drafted ") + card(int(value))
    chosen: str | Text = str(value)
    if isinstance(value, int):
        chosen = names[value] if kind == "player" else card(value)
    words = Text.assemble(f"{names[seat]} chose {special_choice(old)}: ", chosen)
    return words + _takings(old, new, seat, names)


def _placement(old: State, new: State, names: list[str]) -> Text:
    seat = int((new.order == old.cursor).argmax())
    row = ROW_NAMES[(new.ends == new.revealed[seat]).argmax()]
    words = Text.assemble(f"{names[seat]} placed ", _revealed(new, seat), f" in row {row}")
    words += _takings(old, new, seat, names)
    if (new.marker != old.marker).any():
        moved = "cow jumped" if new.rules.variant == "jumping_cow" else "marker moved"
        words += f"; the {moved} to row {ROW_NAMES[new.marker.argmax()]}"
    return words


def _takings(old: State, new: State, actor: int, names: list[str]) -> Text:
    seat = int((new.cost - old.cost).argmax())
    if not (cost := new.cost[seat].item() - old.cost[seat].item()):
        return Text()
    cleared = new.cleared[seat].item()
    rows = row_names(cleared & ~old.cleared[seat].item() or cleared)  # or the same row again
    who = " and" if seat == actor else f"; {names[seat]}"
    return Text.assemble(who, (f" took {rows}: {plural(cost, 'bullhead')}", "bold red"))
