"""One game in the page, which the person plays from seat 0."""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

import numpy as np
from werkzeug.exceptions import Conflict

from nimmt_agents.advice.options import options
from nimmt_agents.advice.view_recorder import ViewRecorder
from nimmt_agents.evaluation.entries import shipped
from nimmt_agents.web.frames import Json, frames, log_lines, moves
from nimmt_agents.web.opponents import Opponent
from nimmt_agents.web.roster import Roster
from nimmt_agents.web.saved_games import SavedGame
from nimmt_env import Driver, Event, Rules, Seat, Tables, View, record_games, seat_names
from nimmt_env.plumbing import seed_key

_MAX_WAIT = 0.03  # seconds, after which the page gets what there is to show so far


class Game:
    """All that it gives out is drawn from seat 0, until the record of the finished game."""

    def __init__(
        self, saved: SavedGame, rules: Rules, roster: Roster, save: Callable[[SavedGame], None]
    ) -> None:
        """It plays the `saved` steps again, so that its agents remember them."""
        self._saved, self._save, self._unsaved = saved, save, ""
        self.names = ["you", *saved.opponents]
        self._tables = Tables.deal(1, saved.seed, first=saved.table, rules=rules, backend="numpy")
        self._person, self._moves = ViewRecorder(), dict[int, int]()
        self._decisions, self._log, self._record = 0, list[Json](), list[str]()
        self._totals = [[0] * rules.seats]  # before each round
        record_games(self._tables, lambda _, text: self._record.extend(text.splitlines()))
        rng = np.random.default_rng(seed_key(saved.seed, f"opponents {saved.table}"))
        with ExitStack() as stack:
            self._others = self._seat(roster, rng, stack)
            self._driver = Driver(self._tables, [self._person, *self._others], rng)
            for step in saved.steps:
                self._step(step)
            self.close = stack.pop_all().close

    def _seat(self, roster: Roster, rng: np.random.Generator, stack: ExitStack) -> list[Opponent]:
        """A user's agent gets one hand. The shipped ones keep their seats apart."""
        saved, seated, shared = self._saved, [], dict[str, Opponent]()
        for name, notice in zip(saved.opponents, saved.notices, strict=True):
            if not (opponent := shared.get(name)):
                opponent = stack.enter_context(closing(Opponent(name, self._moves, notice)))
                if not (notice or saved.over):
                    opponent.load(roster, self._tables.rules, int(rng.integers(2**63)))
            if name in shipped():
                shared[name] = opponent
            seated.append(opponent)
        return seated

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
        if step != self._decisions or self.waiting:
            raise Conflict("This game has moved on, perhaps in another tab. Choose again.")
        if self.over:
            raise Conflict("The game is over. Review it, or start another.")
        return [*self._person.views, self._tables.view(0)]

    def move(self, step: int, action: int) -> list[Json]:
        if action not in np.flatnonzero(self.views(step)[-1].legal).tolist():
            raise ValueError(f"Action {action} is not legal now. Choose one that the table offers.")
        return self.play_on({0: action})

    def play_on(self, own: dict[int, int] | None = None) -> list[Json]:
        """Towards the person's next decision. The agents think on while the page shows these."""
        events: list[Event] = []
        deadline = time.monotonic() + _MAX_WAIT
        while own or (self.waiting and not (events and time.monotonic() > deadline)):
            events += self._step(own or {})
            self._saved.steps.append(dict(self._moves))
            own = None
        self._store()
        if self.over:
            self.close()
        return frames(events, self.names)

    def _step(self, given: dict[int, int]) -> list[Event]:
        """The agents fill in the seats that are not `given`."""
        events: list[Event] = []
        self._moves.clear()
        self._moves.update(given)
        if 0 in given:
            self._decisions, self._person.action = self._decisions + 1, given[0]
        self._driver.step(watch=events.append)
        self._log += log_lines(events, self.names)
        self._totals += [event.scores for event in events if event.kind == "round_over"]
        return events

    def _store(self) -> None:
        self._saved.over, self._saved.notices = self.over, [each.notice for each in self._others]
        try:
            self._save(self._saved)
            self._unsaved = ""
        except (OSError, ValueError) as error:
            self._unsaved = f"This game is not saved, and so ends with the server. {error}"

    def state(self) -> Json:
        view, notices = self._tables.view(0), [*self._saved.notices, self._unsaved]
        return {
            "step": self._decisions,
            "over": self.over,
            "waiting": self.waiting,
            "scene": self._tables.draw(0, 0, self.names).to_dict(),
            "question": Seat(view).question,
            "moves": moves(options(view, self.names)) if view.deciding[0] else [],
            "rules": view.rules.describe(),
            "log": self._log,
            "points": self._points(),
            "notices": [*dict.fromkeys(filter(None, notices))],
        }

    def _points(self) -> list[tuple[str, list[int]]]:
        """The bullheads of each round so far: by player, or of the team and its rival."""
        rules = self._tables.rules
        points = np.diff([*self._totals, self._tables.scores[0].tolist()], axis=0).T.tolist()
        if rules.cooperative:
            return [("team", points[0]), (seat_names(rules)[-1], points[-1])]
        return list(zip(seat_names(rules, self.names), points, strict=True))

    def record(self) -> str:
        """The names are put in last, when it is known who played to the end."""
        if not self.over:
            raise Conflict("A record shows every hand, so there is none until the game is over.")
        header, *lines = self._record
        names = ["you", *(each.label for each in self._others)]
        return "\n".join([json.dumps(json.loads(header) | {"names": names}), *lines, ""])
