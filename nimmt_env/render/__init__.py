"""Showing a table. Rich and Pillow are loaded only when a mode needs them."""

import warnings
from io import BytesIO
from typing import Any

import numpy as np

from nimmt_env.engine.state import State
from nimmt_env.render.scene import scene_of


def render(state: State, table: int, seat: int | None, mode: str | None) -> Any:
    """One table as `seat` sees it, or with every player's hand if `seat` is None."""
    if mode is None:
        warnings.warn(
            "render() does nothing without a render mode. "
            "Make the env with render_mode='ansi', 'human' or 'rgb_array'.",
            stacklevel=4,
        )
        return None
    scene = scene_of(state, table, seat)
    if mode == "rgb_array":
        from nimmt_env.render.picture import picture

        return np.array(picture(scene))
    from rich.console import Console

    from nimmt_env.render.text import text

    if mode == "ansi":
        return text(scene).plain
    Console().print(text(scene), soft_wrap=True)
    return None


def png(state: State, table: int, seat: int | None) -> bytes:
    """The `rgb_array` picture as a PNG file."""
    from nimmt_env.render.picture import picture

    file = BytesIO()
    picture(scene_of(state, table, seat)).save(file, "PNG")
    return file.getvalue()
