"""What knows nothing of the game. The project's three packages share it; it is not public."""

from typing import Any

from numpy.typing import NDArray

from nimmt_env.plumbing.checks import flag, one_of, revised, seed_key, unknown, whole
from nimmt_env.plumbing.files import atomic, check_writable, open_text
from nimmt_env.plumbing.moved import keep_importable
from nimmt_env.plumbing.words import plural, printable

Array = NDArray[Any]

__all__ = [
    "Array",
    "atomic",
    "check_writable",
    "flag",
    "keep_importable",
    "one_of",
    "open_text",
    "plural",
    "printable",
    "revised",
    "seed_key",
    "unknown",
    "whole",
]
