"""The inside of an isolated agent's process. It reads pickled requests, and answers in lines.

An answer is `.` when the work begins, a line of JSON for each move or file, a list for each file
that the agent has opened, and a JSON object.
"""

import json
import os
import pickle
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from nimmt_env import AgentError, Entrant, Lineup, Rules, View
from nimmt_env.plumbing import OpenedFiles, watch_files

Reply = dict[str, Any]
Source = str | Callable[[], Any]  # a spec, or what makes a copy of a live agent
ERRORS = (AgentError, ValueError, TypeError)  # those that keep their kind on the way out


class Host:
    def __init__(self, replies: int) -> None:
        self._replies, self._lineup = replies, Lineup()

    def say(self, line: object) -> None:
        data = f"{line}\n".encode()
        while data:
            data = data[os.write(self._replies, data) :]

    def tell(self, action: int) -> None:
        os.write(self._replies, b"%d\n" % action)

    def list_files(self, opened: OpenedFiles) -> None:
        """A line each, since lines are limited in length."""
        for kind, files in opened.to_dict().items():
            for file in files:
                self.say(json.dumps([kind, file]))

    def load(self, name: str, source: Source, folder: Path, rules: Rules, key: int) -> Reply:
        os.chdir(folder)
        spec = source if isinstance(source, str) else Entrant(name, source())
        loaded = self._lineup.add(spec, rules, fresh=True)
        self._entrant, self._rng = Entrant(name, loaded.agent), np.random.default_rng(key)
        for file in loaded.files:
            self.say(json.dumps(file))
        offers = {method: loaded.offers(method) for method in ("observe", "policy", "values")}
        return offers | {"singly": loaded.singly, "stateless": loaded.stateless}

    def act(self, view: View, timed: bool) -> Reply:
        singly, asked = self._entrant.singly, 0
        for part in _parts(view, timed and not singly):
            actions, fault = self._entrant.attempt(part, self._rng, self.tell)
            asked += len(actions)
            if not singly:
                self.say("\n".join(map(str, actions.tolist())))
            if fault:
                return {"asked": asked, **_failure(fault)}
        return {"asked": asked}

    def observe(self, view: View, timed: bool) -> Reply:
        for part in _parts(view, timed):
            self._entrant.ask("observe", part)
            self.tell(0)
        return {}

    def query(self, method: str, view: View) -> Reply:
        return {"figures": np.asarray(self._entrant.ask(method, view)).tolist()}

    def close(self) -> Reply:
        self._lineup.close()
        return {}


def _parts(view: View, apart: bool) -> Iterable[View]:
    """A clock times each move, so it needs them one by one."""
    return (view[entry] for entry in range(len(view))) if apart else [view]


def _failure(error: Exception) -> Reply:
    if os.environ.get("NIMMT_TRACEBACK"):
        traceback.print_exception(error)
    kind = next(index for index, each in enumerate(ERRORS) if isinstance(error, each))
    return {"error": kind, "message": str(error)[:4000]}


def serve(requests: int, replies: int) -> None:
    host = Host(replies)
    with os.fdopen(requests, "rb") as file:
        while file.peek(1):
            method, *given = pickle.load(file)
            host.say(".")
            with watch_files() as opened:
                try:
                    reply = getattr(host, method)(*given)
                except ERRORS as error:
                    reply = _failure(error)
            host.list_files(opened)
            host.say(json.dumps(reply))
