"""An agent that plays through any function from a prompt to a reply."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from nimmt_env import AgentError, Seat, View
from nimmt_env.plumbing import Array

_ASK = 'Which one move do you make? Begin your reply with "I choose", and name that move.'
_NOISE = re.compile(
    r"<think>.*?(</think>|$)|(?<=\d) ?\(\d\)|\d+ (bullhead|point)|[*`]", re.S | re.I
)
_MARKER = re.compile(
    r"\b(?:(?:answer|move|choice)(?: is|\W*:)|boxed|I(?:'ll| will)? (?:play|choose|pick|take))"
    r"(?: to (?:play|take))?\W*(?:the )?(?:card )?",
    re.I,
)
_WORD = re.compile(r"(?:(?:row|flip) )?\w[\w']*(?:\.\d+)?", re.I)
_ARTICLE = re.compile(r"(?:a|(?:^|(?<=[.!?] ))A) (?!(?:or|and|is|has|because)\b)[a-z]", re.M)
_LISTED = re.compile(r" *(?:,|/|or|and) *(?:card )?", re.I)
_DOUBT = re.compile(r"\b(not|never|avoid|except|instead|rather)\b|n['\u2019]t\b", re.I)


class TextAgent:
    """`complete(prompt)` returns text. A reply that names no legal move gets one more try."""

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
        prompt = f"{view.rules.describe()}\n\n{seat.describe()}\n\n{_ASK}"
        for _ in range(2):
            reply = self.complete(prompt)
            if not isinstance(reply, str):
                raise TypeError(f"complete must return a str, not {type(reply).__name__}.")
            if (action := read_move(reply, seat)) is not None:
                return action
            prompt += (
                f"\n\nYou replied {reply[-200:]!r}, which does not name exactly one legal move. "
                f"The legal moves are: {', '.join(seat.moves)}.\n\n{_ASK}"
            )
        fault = f"twice named no one legal move. Its last reply ended {reply[-200:]!r}."
        raise AgentError.at(self.name, fault, view, entry)


def read_move(reply: str, seat: Seat) -> int | None:
    """The move that a reply is, or last announces, or alone mentions. It does not guess."""
    text = _NOISE.sub("", reply).strip()
    if (action := _parsed(text.strip(" .!\"'[]()"), seat)) is not None:
        return action
    named = {
        word: action
        for word in _WORD.finditer(text)
        if not _ARTICLE.match(text, word.start())
        and not (word[0].isdigit() and word[0] not in seat.moves)  # a count, and not a row
        and (action := _parsed(word[0], seat)) is not None
    }
    starts = {word.start(): word for word in named}
    for marker in reversed(list(_MARKER.finditer(text))):
        if word := starts.get(marker.end()):
            more = _LISTED.match(text, word.end())
            return None if more and more.end() in starts else named[word]
        if text[marker.end() : marker.end() + 1].isdigit():
            return None  # it chose a card that it does not hold
    alone = len(set(named.values())) == 1 and not _DOUBT.search(text)
    return next(iter(named.values())) if alone else None


def _parsed(words: str, seat: Seat) -> int | None:
    with suppress(ValueError):
        return seat.parse(words) if words else None
    return None
