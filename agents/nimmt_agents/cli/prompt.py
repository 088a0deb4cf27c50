"""Asking a person for a move until the answer is a legal one."""

import sys
from collections.abc import Callable

from nimmt_agents.cli.commentary import special_choice
from nimmt_agents.cli.common import console
from nimmt_env.engine.state import Phase, State
from nimmt_env.play.moves import Word, choices
from nimmt_env.render.scene import ROW_NAMES

_QUESTIONS = {
    Phase.PLAY: "Play a card",
    Phase.ROW: "Your card fits no row. Take one",
    Phase.DRAFT: "Pick a card from the pool",
    Phase.CONFER: "Use a special? Enter means none",
}


def ask_person(state: State, names: list[str], advise: Callable[[], tuple[str, int]]) -> int:
    """The slot that seat 0 chooses. Raises EOFError if the person quits or the input ends."""
    out, phase, options = console(), state.phase.item(), choices(state, 0)
    spellings = {slot: _spellings(option, names) for option, slot in options.items()}
    answers = {_plain(each): slot for slot, spelt in spellings.items() for each in spelt}
    listed = ", ".join(spelt[0] for spelt in spellings.values())
    question = _QUESTIONS.get(phase) or f"Choose {special_choice(state)}"
    if len(options) == 1:
        answers[""] = next(iter(spellings))
        question += f" (Enter for {listed})"
    elif phase not in (Phase.PLAY, Phase.DRAFT):
        question += f" ({listed})"
    elif flips := [value for kind, value in options if kind == "flip"]:
        question += f", or flip one, as in f{flips[-1]}"
    while True:
        answer = _plain(_read(f"{question}: "))
        if answer in answers:
            return answers[answer]
        if answer in ("q", "quit", "exit"):
            raise EOFError
        if answer in ("?", "hint", "advice"):
            adviser, slot = advise()
            out.print(f"The {adviser} would choose {spellings[slot][0]}.", style="cyan")
        else:
            out.print(f"Type one of: {listed}. Or ? for advice, q to quit.", style="yellow")


def _spellings(option: Word, names: list[str]) -> list[str]:
    """The ways to type a move, the one to show first."""
    match option:
        case "flip", card:
            return [f"f{card}", f"{card}f", f"flip {card}"]
        case "row", str(letter):
            return [letter, f"row {letter}", str(ROW_NAMES.index(letter) + 1)]
        case "player", int(seat):
            return [f"{seat} {names[seat]}", str(seat), names[seat]]
        case "special", "none":
            return ["none", ""]
    return [str(option[1])]


def _plain(answer: str) -> str:
    return " ".join(answer.lower().split())


def _read(question: str) -> str:
    console().print(question, style="bold", end="", soft_wrap=True)
    try:
        return input()
    except UnicodeDecodeError:
        return "\ufffd"
    finally:
        if not sys.stdin.isatty():  # a terminal would have echoed the end of the line
            console().print()
