"""Reading settings from a TOML file, or from a preset."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from nimmt_env.plumbing import open_text, unknown

_PRESETS = Path(str(files("nimmt_training") / "configs"))
_MAX_BYTES = 100_000


def read_settings(source: str) -> dict[str, Any]:
    """The settings in a TOML file, or in the preset of that name."""
    presets = {path.stem: path for path in sorted(_PRESETS.glob("*.toml"))}
    path = presets.get(source, Path(source).expanduser())
    if path.suffix == ".toml" and not path.is_file():
        raise ValueError(f"There is no config file {path}. Check the path.")
    if not path.is_file():
        raise ValueError(unknown("config", source, presets) + " Or give the path of a TOML file.")
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is too large for a config, which is at most 100 KB of TOML.")
    try:
        with open_text(path) as file:
            settings = tomllib.loads(file.read())
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise ValueError(f"{path} is not valid TOML in UTF-8: {error}. Mend it there.") from error
    if not settings:
        raise ValueError(f"{path} holds no settings. For the defaults, give no config at all.")
    return settings
