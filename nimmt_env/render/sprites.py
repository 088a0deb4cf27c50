"""The drawings that a picture is made of: cards, the bullhead and the cow. All are our own."""

from functools import cache
from importlib.metadata import distribution
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from nimmt_env.render.scene import colours

Size = tuple[int, int]
_FINE = 4  # shapes are drawn this many times too large and then shrunk, for smooth edges
_MOST_HEADS = 8  # that a card has room for. More are written as a number
# The right half of a bullhead, from the brow round the horn and the ear to the muzzle.
_HALF_HEAD = [
    *[(0, -0.42), (0.36, -0.42), (0.62, -0.54), (0.72, -1), (0.98, -0.62), (0.88, -0.24)],
    *[(0.56, -0.04), (0.5, 0.3), (0.34, 0.58), (0.36, 0.84), (0.2, 1), (0, 1)],
]


@cache
def font(size: int) -> Any:
    """The one that matplotlib ships and plots with, found without the slow import."""
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(path), size)


def _blank(size: Size, radius: int, fill: str | None, edge: str | None = None) -> tuple[Any, Any]:
    image = Image.new("RGBA", (size[0] * _FINE, size[1] * _FINE))
    draw = ImageDraw.Draw(image)
    corners = 0, 0, image.width - 1, image.height - 1
    draw.rounded_rectangle(corners, radius * _FINE, fill, edge, 2 * _FINE if edge else 0)
    return image, draw


def _head(draw: Any, x: float, y: float, radius: float, colour: str) -> None:
    outline = _HALF_HEAD + [(-across, down) for across, down in reversed(_HALF_HEAD)]
    draw.polygon([(x + across * radius, y + down * radius) for across, down in outline], colour)


@cache
def plate(size: Size, radius: int, fill: str | None, edge: str | None = None) -> Image.Image:
    return _blank(size, radius, fill, edge)[0].reduce(_FINE)


@cache
def bullhead(side: int, colour: str) -> Image.Image:
    image = Image.new("RGBA", (side * _FINE, side * _FINE))
    _head(ImageDraw.Draw(image), image.width / 2, image.width / 2, image.width / 2, colour)
    return image.reduce(_FINE)


@cache
def card(number: int, heads: int, size: Size) -> Image.Image:
    """A card's face, or the back for number 0."""
    if number == 0:
        image, draw = _blank(size, size[0] // 8, "#27405f", "#4a6a92")
        _head(draw, image.width / 2, image.height / 2, image.width / 4, "#4a6a92")
        return image.reduce(_FINE)
    paper, ink = colours(heads)
    image, draw = _blank(size, size[0] // 8, paper)
    width, height = image.size
    face = font(round(width * (0.54 if number < 100 else 0.42)))
    draw.text((width / 2, height * 0.34), str(number), ink, face, "mm", stroke_width=width // 70)
    if heads > _MOST_HEADS:
        _head(draw, width * 0.24, height * 0.76, width * 0.125, ink)
        draw.text((width * 0.42, height * 0.76), str(heads), ink, font(round(width * 0.28)), "lm")
        return image.reduce(_FINE)
    lines = [heads] if heads <= 3 else [heads - heads // 2, heads // 2]
    for line, count in enumerate(lines):
        y = height * (0.76 + 0.17 * (line - (len(lines) - 1) / 2))
        radius = width * (0.125 if heads <= 3 else 0.095)
        for index in range(count):
            _head(draw, width / 2 + (index - (count - 1) / 2) * radius * 2.25, y, radius, ink)
    return image.reduce(_FINE)


@cache
def cow(size: Size) -> Image.Image:
    image, draw = _blank(size, size[0] // 8, "#a9dc8b")
    x, y, unit = image.width / 2, image.height * 0.42, image.width / 100

    def oval(across: int, down: int, wide: int, high: int, colour: str) -> None:
        left, top = x + (across - wide) * unit, y + (down - high) * unit
        draw.ellipse((left, top, left + 2 * wide * unit, top + 2 * high * unit), colour)

    for side in (-1, 1):
        oval(16 * side, -31, 5, 11, "#b98a45")
        oval(31 * side, -15, 13, 7, "#33304a")
    oval(0, 0, 26, 31, "#ffffff")
    oval(-12, -11, 11, 14, "#b9b4c4")
    oval(0, 21, 25, 16, "#f5a3b5")
    for side in (-1, 1):
        oval(11 * side, -7, 4, 4, "#33304a")
        oval(9 * side, 21, 3, 5, "#a8506a")
    draw.text((x, image.height * 0.85), "COW", "#24451a", font(round(24 * unit)), "mm")
    return image.reduce(_FINE)
