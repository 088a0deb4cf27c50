"""An animated GIF, written frame by frame so that a long game needs no more memory."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
from PIL import GifImagePlugin, Image

_CLEAR = 63  # the colour number that leaves a pixel as it was; those below it are for drawing


def write_gif(file: BinaryIO, frames: Iterable[tuple[Image.Image, int]]) -> None:
    """Frames are pictures of one size, each with its milliseconds. Only changes are stored."""
    before = None
    for image, duration in frames:
        pixels = np.asarray(image)
        if before is None:
            file.writelines(
                GifImagePlugin.getheader(Image.new("P", image.size), info={"loop": 0})[0]
            )
            before = ~pixels
        changed = (pixels != before).any(axis=2)
        changed[0, 0] = True  # a frame cannot be empty
        fresh = Image.fromarray(pixels[changed][None]).quantize(_CLEAR)
        numbers = np.full(changed.shape, _CLEAR, np.uint8)
        numbers[changed] = np.asarray(fresh)[0]
        frame = Image.fromarray(numbers)
        frame.putpalette(bytes(fresh.getpalette() or []).ljust(3 * (_CLEAR + 1), b"\0"))
        options = {"transparency": _CLEAR, "disposal": 1, "include_color_table": True}
        file.writelines(GifImagePlugin.getdata(frame, (0, 0), duration=duration, **options))
        before = pixels
    file.write(b";")
