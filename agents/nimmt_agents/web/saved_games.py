"""The page's games on disk, so that they outlast the server."""

import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_state_path
from pydantic import BaseModel, ValidationError

from nimmt_env.plumbing import atomic, check_writable, require_version

VERSION = 1
MAX_SAVED = 200
_KEY = "[0-9a-f]{32}"


class _Versioned(BaseModel):
    version: int = VERSION


class SavedGame(_Versioned):
    """All that it takes to play a game again up to where it stands."""

    rules: dict[str, Any]
    opponents: list[str]  # by seat from 1
    seed: int
    table: int
    steps: list[dict[int, int]] = []  # each has the slot action of each deciding seat
    notices: list[str]  # by seat from 1: of the agent's failure, if it has failed
    over: bool = False

    @property
    def playing(self) -> list[str]:
        """The agents that have moves left to make."""
        seats = zip(self.opponents, self.notices, strict=True)
        return [*dict.fromkeys(name for name, notice in seats if not (notice or self.over))]


class GameFolder:
    def __init__(self, folder: Path | None) -> None:
        self._folder = (folder or user_state_path("nimmt-env") / "games").absolute()
        self._lock = threading.Lock()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            check_writable(self._path("0" * 32))
        except (OSError, ValueError) as error:
            raise ValueError(
                f"Cannot keep games in {self._folder}, since it is no folder that you may write "
                "to. Name another with --games."
            ) from error

    def _path(self, key: str) -> Path:
        if not re.fullmatch(_KEY, key):
            raise FileNotFoundError(key)
        return self._folder / f"game-{key}.json"

    def load(self, key: str) -> SavedGame:
        """Raises FileNotFoundError if there is none."""
        text = self._path(key).read_bytes()
        try:
            require_version("The saved game", _Versioned.model_validate_json(text).version, VERSION)
            return SavedGame.model_validate_json(text)
        except ValidationError:
            raise ValueError("The file of the saved game is damaged. Start another.") from None

    def save(self, key: str, game: SavedGame) -> None:
        with atomic(self._path(key)) as file:
            file.write(game.model_dump_json().encode())

    def remove(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._path(key).unlink()

    def trim(self) -> None:
        """Finished games go first, and then those that were left longest ago."""
        with self._lock, suppress(FileNotFoundError):  # another server may be doing the same
            keys = (path.stem.removeprefix("game-") for path in self._folder.glob("game-*.json"))
            saved = [key for key in keys if re.fullmatch(_KEY, key)]
            if len(saved) > MAX_SAVED:
                for key in sorted(saved, key=self._worth)[:-MAX_SAVED]:
                    self.remove(key)

    def _worth(self, key: str) -> tuple[bool, int]:
        in_play = True
        with suppress(ValueError):  # one of a later release, say
            in_play = not self.load(key).over
        return in_play, self._path(key).stat().st_mtime_ns
