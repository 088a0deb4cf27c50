"""Showing a table. Rich and Pillow are loaded only when a drawing needs them."""

from collections.abc import Sequence
from dataclasses import asdict
from io import BytesIO
from typing import TYPE_CHECKING, Any

from nimmt_env.engine.state import State
from nimmt_env.render.scene import scene_of

if TYPE_CHECKING:
    from PIL.Image import Image
    from rich.text import Text


class Drawing:
    """One table at one moment. `str` gives plain text, and a notebook shows the picture."""

    def __init__(
        self, state: State, table: int, seat: int | None, names: Sequence[str] | None = None
    ) -> None:
        self._scene = scene_of(state, table, seat, names)

    def text(self) -> "Text":
        """In colour, for a Rich console."""
        from nimmt_env.render.text import text as as_text

        return as_text(self._scene)

    def picture(self, caption: str | None = None) -> "Image":
        """Its size depends only on the rules, and on whether there is a caption."""
        from nimmt_env.render.picture import picture as as_picture

        return as_picture(self._scene, caption)

    def to_dict(self) -> dict[str, Any]:
        """All that the text and the picture show, ready for JSON, to draw in a way of your own."""
        return asdict(self._scene) | {"rules": self._scene.rules.to_dict()}

    def __str__(self) -> str:
        return self.text().plain

    def _repr_png_(self) -> bytes:
        self.picture().save(file := BytesIO(), "PNG")
        return file.getvalue()
