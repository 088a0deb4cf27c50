"""The games that people are playing in the page. A few are open, and all are on disk."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from weakref import WeakValueDictionary

from werkzeug.exceptions import NotFound

from nimmt_agents.web.frames import Json
from nimmt_agents.web.game import Game
from nimmt_agents.web.roster import Roster
from nimmt_agents.web.saved_games import MAX_SAVED, GameFolder, SavedGame
from nimmt_env import Rules

MAX_OPEN = 16  # with their agents loaded. Another is opened from its file when it is asked for


class Games:
    """By keys that cannot be guessed."""

    def __init__(
        self, roster: Roster, folder: GameFolder, variants: list[str], seed: int | None
    ) -> None:
        self._roster, self._folder, self._variants, self._seed = roster, folder, variants, seed
        self._open: OrderedDict[str, Game] = OrderedDict()
        self._in_use: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock, self._numbers = threading.Lock(), count()

    def start(self, rules: Rules, opponents: list[str]) -> tuple[str, list[Json]]:
        """The game's key, and frames of what the agents do before the person's first move."""
        saved = SavedGame(
            rules=rules.to_dict(),
            opponents=opponents,
            seed=secrets.randbits(63) if self._seed is None else self._seed,
            table=next(self._numbers),
            notices=[""] * len(opponents),
        )
        key = secrets.token_hex(16)
        game = Game(saved, rules, self._roster, partial(self._folder.save, key))
        opening = game.play_on()
        self._keep_open(key, game)
        self._folder.trim()
        return key, opening

    @contextmanager
    def at(self, key: str) -> Iterator[Game]:
        """A game, which no other request touches meanwhile."""
        with self._lock_of(key):
            self._keep_open(key, game := self._open.get(key) or self._load(key))
            yield game

    def end(self, key: str) -> None:
        with self._lock_of(key):
            with self._lock:
                game = self._open.pop(key, None)
            self._folder.remove(key)
            if game:
                game.close()

    def close(self) -> None:
        """An agent that is still thinking is not waited for: its process ends with this one."""
        self._close_idle(keep=0)

    def _lock_of(self, key: str) -> threading.Lock:
        with self._lock:
            return self._in_use.setdefault(key, threading.Lock())

    def _load(self, key: str) -> Game:
        try:
            saved = self._folder.load(key)
        except FileNotFoundError:
            raise NotFound(
                f"That game is gone: a new game has replaced it, or {MAX_SAVED} later ones have. "
                "Start another."
            ) from None
        rules = Rules.from_dict(saved.rules, self._variants)
        needs = [f"--variant {rules.variant}"] * (rules.variant not in self._variants)
        needs += [name for name in saved.playing if name not in self._roster.names]
        if needs:
            raise ValueError(
                f"Your last game is kept. To go on with it, start nimmt web with {' '.join(needs)}."
            )
        return Game(saved, rules, self._roster, partial(self._folder.save, key))

    def _keep_open(self, key: str, game: Game) -> None:
        with self._lock:
            self._open[key] = game
            self._open.move_to_end(key)
        self._close_idle(keep=MAX_OPEN)

    def _close_idle(self, keep: int) -> None:
        """Finished games go first, and then those that were left longest ago."""
        with self._lock:
            idle = [key for key in self._open if key not in self._in_use]
            idle.sort(key=lambda key: not self._open[key].over)
            surplus = [self._open.pop(key) for key in idle[: max(len(self._open) - keep, 0)]]
        for game in surplus:
            game.close()
