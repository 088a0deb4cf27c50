"""Reading the move out of a reply in plain English."""

import re
from contextlib import suppress

from nimmt_env import Seat

_NOISE = re.compile(
    r"^.*</think>|<think>.*|(?<=\d) ?\(\d\)|[*`]"
    r"|\d+ (bullhead|point|cards|second)|\b(turn|round|seat) \d+",
    re.S | re.I,
)
_MARKERS = [  # the surest first
    re.compile(rf"(?:{words})(?: to (?:play|take))?\W*(?:the )?(?:card )?(?:number )?", re.I | re.M)
    for words in (
        r"final answer(?: is)?|boxed",
        r"\bI(?:'ll| will)? choose|(?:^|[.!?] |\")(?:my )?(?:answer|move|choice)\W*:",
        r"\bI(?:'ll| will)? (?:play|pick|take|go with)|\b(?:best|my|the) (?:answer|move|choice) is",
    )
]
_WORD = re.compile(r"(?:(?:row|flip) )?\w[\w']*(?:\.\d+)?", re.I)
_ARTICLE = re.compile(r"(?:a|(?:^|(?<=[.!?] ))A) (?!(?:or|and|is|has|because)\b)[a-z]", re.M)
_LISTED = re.compile(r" *(?:,? *(?:or|and)|[,/]) *(?:maybe |perhaps )?(?:card )?", re.I)
_SUPPOSED = re.compile(r"\b(if|unless|should|otherwise|next|later)\b[^.,!?\n]*$", re.I)
_RETRACTED = re.compile(r"\b(wait|actually|second thought)", re.I)
_DOUBT = re.compile(
    r"\b(not|never|avoid|except|instead|rather|anything but|bad|the worst|error)\b|n['\u2019]t\b",
    re.I,
)


def read_move(reply: str, seat: Seat) -> int | None:
    """The move that a reply is, or announces, or alone mentions. None where that is in doubt."""
    text = _NOISE.sub("", reply).strip()
    if (action := _parsed(text.strip(" .!\"'[]()"), seat)) is not None:
        return action
    named = {
        word.start(): (action, word.end())
        for word in _WORD.finditer(text)
        if not _ARTICLE.match(text, word.start())
        and not (word[0].isdigit() and word[0] not in seat.moves)  # a count, and not a row
        and (action := _parsed(word[0], seat)) is not None
    }
    mentioned = {action for action, _ in named.values()}
    for marker in _MARKERS:
        said: set[int | None] = set()
        for found in marker.finditer(text):
            if _SUPPOSED.search(text, max(found.start() - 80, 0), found.start() + 1):
                continue
            if found.end() in named:
                action, end = named[found.end()]
                listed = (more := _LISTED.match(text, end)) and more.end() in named
                retracted = len(mentioned) > 1 and _RETRACTED.search(text, end)
                said.add(None if listed or retracted else action)
            elif text[found.end() : found.end() + 1].isdigit():
                said.add(None)  # it chose a card that it does not hold
        if said:
            return said.pop() if len(said) == 1 else None
    return mentioned.pop() if len(mentioned) == 1 and not _DOUBT.search(text) else None


def _parsed(words: str, seat: Seat) -> int | None:
    with suppress(ValueError):
        return seat.parse(words) if words else None
    return None
