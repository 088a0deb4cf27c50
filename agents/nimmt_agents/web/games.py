"""The games that people are playing in the page, each from seat 0."""

import json
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import count

import numpy as np
from werkzeug.exceptions import Conflict, NotFound

from nimmt_agents.advice.options import options
from nimmt_agents.advice.view_recorder import ViewRecorder
from nimmt_agents.evaluation.entries import shipped
from nimmt_agents.web.frames import Json, frames, moves
from nimmt_agents.web.opponents import Opponent
from nimmt_agents.web.roster import Roster
from nimmt_env import Driver, Event, Rules, Seat, Tables, View, record_games
from nimmt_env.plumbing import seed_key

MAX_GAMES = 16
_MAX_WAIT = 0.03  # seconds, after which the page gets what there is to show so far
_LOG = 200  # lines of commentary that a reload brings back


class Game:
    """All that it gives out is drawn from seat 0, until the record of the finished game."""

    def __init__(self, tables: Tables, roster: Roster, keys: Sequence[str], seed: int) -> None:
        rules, rng = tables.rules, np.random.default_rng(seed)
        with ExitStack() as stack:
            # A user's agent gets one hand. The shipped ones keep their seats apart.
            instances = [(key, None if key in shipped() else seat) for seat, key in enumerate(keys)]
            seeds = {each: int(rng.integers(2**63)) for each in instances}
            opponents = {
                each: stack.enter_context(closing(Opponent(roster, each[0], rules, seeds[each])))
                for each in seeds
            }
            self.close = stack.pop_all().close
        self._tables, self._person = tables, ViewRecorder()
        self._others = [opponents[instance] for instance in instances]
        self._driver = Driver(tables, [self._person, *self._others], rng)
        self.lock = threading.Lock()
        self._step, self._log, self._record = 0, list[str](), list[str]()
        record_games(tables, lambda _, text: self._record.extend(text.splitlines()))

    @property
    def names(self) -> list[str]:
        return ["you", *(each.label for each in self._others)]

    @property
    def over(self) -> bool:
        return bool(self._tables.done[0])

    @property
    def waiting(self) -> bool:
        """Only the agents have a decision."""
        return not (self.over or self._tables.deciding[0, 0])

    def views(self, step: int) -> list[View]:
        """What the person has seen, up to the decision that is due.

        `step` is the one that the page drew, so that no move is made twice, or advised on unseen.
        """
        if step != self._step or self.waiting:
            raise Conflict("This game has moved on, perhaps in another tab. Choose again.")
        if self.over:
            raise Conflict("The game is over. Review it, or start another.")
        return [*self._person.views, self._tables.view(0)]

    def move(self, step: int, action: int) -> list[Json]:
        if action not in np.flatnonzero(self.views(step)[-1].legal).tolist():
            raise ValueError(f"Action {action} is not legal now. Choose one that the table offers.")
        self._step, self._person.action = step + 1, action
        return self.play_on(moving=True)

    def play_on(self, moving: bool = False) -> list[Json]:
        """Towards the person's next decision. The agents think on while the page shows these."""
        events: list[Event] = []
        deadline = time.monotonic() + _MAX_WAIT
        while moving or (self.waiting and not (events and time.monotonic() > deadline)):
            self._driver.step(watch=events.append)
            moving = False
        if self.over:
            self.close()
        shown = frames(events, 0, self.names)
        self._log = [*self._log, *(frame["text"] for frame in shown)][-_LOG:]
        return shown

    def state(self) -> Json:
        view = self._tables.view(0)
        return {
            "step": self._step,
            "over": self.over,
            "waiting": self.waiting,
            "scene": self._tables.draw(0, 0, self.names).to_dict(),
            "question": Seat(view).question,
            "moves": moves(options(view, self.names)) if view.deciding[0] else [],
            "rules": view.rules.describe(),
            "log": self._log,
            "notices": list(dict.fromkeys(each.notice for each in self._others if each.notice)),
        }

    def record(self) -> str:
        """The names are put in last, when it is known who played to the end."""
        if not self.over:
            raise Conflict("A record shows every hand, so there is none until the game is over.")
        header, *lines = self._record
        return "\n".join([json.dumps(json.loads(header) | {"names": self.names}), *lines, ""])


class Games:
    """By keys that cannot be guessed. To make room, the one that was left longest ago is closed."""

    def __init__(self, roster: Roster, seed: int | None) -> None:
        self._roster, self._seed, self._numbers = roster, seed, count()
        self._open: OrderedDict[str, Game] = OrderedDict()
        self._lock = threading.Lock()

    def start(self, rules: Rules, opponents: Sequence[str]) -> tuple[str, list[Json]]:
        """The game's key, and frames of what the agents do before the person's first move."""
        number = next(self._numbers)
        tables = Tables.deal(1, self._seed, first=number, rules=rules, backend="numpy")
        game = Game(tables, self._roster, opponents, seed_key(self._seed, f"opponents {number}"))
        key, opening = secrets.token_urlsafe(16), game.play_on()
        with self._lock:
            self._open[key] = game
            surplus = list(self._open)[:-MAX_GAMES]
        for each in surplus:
            self.end(each)
        return key, opening

    @contextmanager
    def at(self, key: str) -> Iterator[Game]:
        """A game, which no other request touches meanwhile."""
        with self._lock:
            if game := self._open.get(key):
                self._open.move_to_end(key)
        if game:
            with game.lock:
                if key in self._open:
                    yield game
                    return
        raise NotFound(
            f"That game is no longer open: the server keeps the {MAX_GAMES} latest, until it "
            "stops. Start another."
        )

    def end(self, key: str) -> None:
        with self._lock:
            game = self._open.pop(key, None)
        if game:
            with game.lock:
                game.close()

    def close(self) -> None:
        """An agent that is still thinking is not waited for: its process ends with this one."""
        for key, game in list(self._open.items()):
            if not game.lock.locked():
                self.end(key)
