"""A person at the terminal, as an agent: asked until the answer is a legal move."""

import sys
from contextlib import suppress

import numpy as np
from rich.text import Text

from nimmt_agents.advice.options import options
from nimmt_agents.cli.common import console
from nimmt_env import Entrant, Phase, Seat, View
from nimmt_env.plumbing import Array


class Person:
    """Quitting, like the end of the input, raises KeyboardInterrupt, which is no agent's fault."""

    def __init__(self, names: list[str], adviser: Entrant, seed: int) -> None:
        self._names, self._adviser, self._seed = names, adviser, seed

    def act(self, view: View, rng: np.random.Generator) -> Array:
        seat, out = Seat(view), console()
        out.print(Text("\n") + seat.draw(self._names).text(), soft_wrap=True)
        # The adviser follows the whole game, with its own generator, so asking changes nothing.
        advice, probs = self._advise(view)
        shown = {slot: seat.spell(slot, self._names) for slot, ok in enumerate(seat.legal) if ok}
        while True:
            answer = _read(f"{_question(view, shown)}: ").strip().lower()
            with suppress(ValueError):
                move = seat.moves[0] if len(shown) == 1 and not answer else answer
                return np.array([seat.parse(move, self._names)])
            if answer in ("q", "quit", "exit"):
                raise KeyboardInterrupt
            if answer in ("?", "hint", "advice"):
                lines = [f"The {self._adviser.name} would choose {shown[advice]}."]
                if probs is not None and probs.max() < 1:
                    lines.append(_figures("Its chances", shown, probs, ".0%"))
                if (values := self._adviser.ask("values", view)) is not None:
                    lines.append(_figures("Expected margins", shown, values, "+.1f"))
                out.print("\n".join(lines), style="cyan")
            else:
                listed = ", ".join(shown.values())
                out.print(f"Type one of: {listed}. Or ? for advice, q to quit.", style="yellow")

    def _advise(self, view: View) -> tuple[int, Array | None]:
        probs = self._adviser.ask("policy", view)  # before `act` moves a memory on
        return self._adviser.act(view, np.random.default_rng(self._seed))[0], probs

    def observe(self, view: View) -> None:
        self._adviser.ask("observe", view)


def _question(view: View, shown: dict[int, str]) -> str:
    seat, moves = Seat(view), list(shown.values())
    question = seat.question + " Enter means none" * ("none" in moves)
    if len(moves) == 1:
        return f"{question} (Enter for {moves[0]})"
    if seat.phase not in (Phase.PLAY, Phase.DRAFT):
        return f"{question} ({', '.join(moves)})"
    for kind, last in {each.kind: each for each in options(view, None)}.items():
        if kind not in ("card", "draft"):
            question += f", or {kind}{' one' * last.on_card}, as in {shown[last.action]}"
    return question


def _figures(title: str, moves: dict[int, str], figures: Array, style: str) -> str:
    return f"{title}: " + ", ".join(f"{m}: {figures[0, slot]:{style}}" for slot, m in moves.items())


def _read(question: str) -> str:
    console().print(question, style="bold", end="", soft_wrap=True)
    try:
        return input()
    except UnicodeDecodeError:
        return "\ufffd"
    except EOFError:
        return "quit"
    finally:
        if not sys.stdin.isatty():  # a terminal would have echoed the end of the line
            console().print()
