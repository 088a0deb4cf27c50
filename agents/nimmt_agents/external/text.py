"""An agent that plays through any function from a prompt to a reply."""

from collections.abc import Callable, Iterator

import numpy as np

from nimmt_agents.external.replies import FORMS, read_move
from nimmt_env import AgentError, Seat, View
from nimmt_env.plumbing import Array

_ASK = "Which one move do you make?"


class TextAgent:
    """`complete(prompt)` returns text. A reply that states no legal move gets one more try."""

    def __init__(self, complete: Callable[[str], str], name: str | None = None) -> None:
        if not callable(complete):
            raise TypeError(f"Give a function from a prompt to a reply, not {complete!r}.")
        self.complete = complete
        self.name = name or getattr(complete, "__name__", type(complete).__name__)

    def act(self, view: View, rng: np.random.Generator) -> Array:
        return np.fromiter(self.act_each(view, rng), np.int64)

    def act_each(self, view: View, rng: np.random.Generator) -> Iterator[int]:
        for entry, legal in enumerate(view.legal):
            yield int(legal.argmax()) if legal.sum() == 1 else self._choose(view, entry)

    def _choose(self, view: View, entry: int) -> int:
        seat = Seat(view, entry)
        prompt = f"{view.rules.describe()}\n\n{FORMS}\n\n{seat.describe()}\n\n{_ASK}"
        for _ in range(2):
            reply = self.complete(prompt)
            if not isinstance(reply, str):
                raise TypeError(f"complete must return a str, not {type(reply).__name__}.")
            if (action := read_move(reply, seat)) is not None:
                return action
            prompt += (
                f"\n\nYou replied {reply[-200:]!r}, which does not state exactly one legal move. "
                f"The legal moves are: {', '.join(seat.moves)}.\n\n{_ASK} Name it alone."
            )
        fault = f"twice named no one legal move. Its last reply ended {reply[-200:]!r}."
        raise AgentError.at(self.name, fault, view, entry)
