"""Advice on the decision that a seat has now: the hint in a game, and at a real table."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from nimmt_agents.advice.opinions import Adviser, Opinion, advise
from nimmt_agents.advice.options import options
from nimmt_agents.defaults import best_player
from nimmt_agents.web.frames import Json, Names, moves
from nimmt_agents.web.roster import THINKING_SECONDS, Roster
from nimmt_env import View

_KEPT = 4


class _CachedAdviser(NamedTuple):
    adviser: Adviser
    stack: ExitStack  # closes it
    shown: list[object]  # a mark of each View so far
    opinion: Opinion  # on the last


class Advisers:
    """The latest few are kept, so that one who has followed a game so far need not begin again."""

    def __init__(self, roster: Roster) -> None:
        self._roster, self._lock = roster, threading.Lock()
        self._idle: list[_CachedAdviser] = []

    def advice(self, agent: str, views: Sequence[View], names: Names) -> Json:
        """`views` are what a ViewRecorder keeps. Without an agent, the best at hand advises."""
        rules = views[-1].rules
        agent = agent or best_player(rules)
        marks = [_mark(agent, view) for view in views]
        with ExitStack() as stack:
            if cached := self._take(marks):
                adviser, closing, shown, opinion = cached
                stack.enter_context(closing)
            else:
                adviser, shown = stack.enter_context(self._roster.instance(agent, rules)), []
            if news := views[len(shown) :]:
                opinion = advise(adviser, news, THINKING_SECONDS)
            self._keep(_CachedAdviser(adviser, stack.pop_all(), marks, opinion))
        return {"adviser": adviser.name, "moves": moves(options(views[-1], names), opinion)}

    def _take(self, marks: list[object]) -> _CachedAdviser | None:
        with self._lock:
            for index, cached in enumerate(self._idle):
                if cached.shown == marks[: len(cached.shown)]:
                    return self._idle.pop(index)
        return None

    def _keep(self, cached: _CachedAdviser) -> None:
        with self._lock:
            idle = [cached, *self._idle]
            self._idle = idle[:_KEPT]
        for surplus in idle[_KEPT:]:
            surplus.stack.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().stack.close()


def _mark(agent: str, view: View) -> object:
    """Equal for the same agent at the same moment of the same game."""
    facts = view.table, view.round, view.scores, view.hand, view.rows, view.history.played
    return agent, view.rules, [fact.tobytes() for fact in facts]
