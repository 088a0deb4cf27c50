"""What knows nothing of the game. Only the names in `__all__` are public."""

# ruff: noqa: F401  # the rest are for `nimmt_env` and `nimmt_agents`
from typing import Any

from numpy.typing import NDArray

from nimmt_env.plumbing.checks import (
    flag,
    one_of,
    require_extra,
    require_version,
    revised,
    seconds,
    seed_key,
    unknown,
    whole,
)
from nimmt_env.plumbing.copies import pack, unpack
from nimmt_env.plumbing.files import (
    append_lines,
    atomic,
    check_writable,
    exclusive,
    open_text,
    remove_temp_files,
    writing,
)
from nimmt_env.plumbing.folders import claimed, contents, locked
from nimmt_env.plumbing.import_isolation import ImportIsolation
from nimmt_env.plumbing.lists import listed, once_each, pool_name, weighted
from nimmt_env.plumbing.moved import keep_importable
from nimmt_env.plumbing.opened import OpenedFiles, digests, watch_files
from nimmt_env.plumbing.snapshots import Snapshot
from nimmt_env.plumbing.sums import float_sum
from nimmt_env.plumbing.words import plural, printable

Array = NDArray[Any]

__all__ = [
    "Array",
    "atomic",
    "contents",
    "flag",
    "float_sum",
    "keep_importable",
    "one_of",
    "open_text",
    "pack",
    "plural",
    "require_extra",
    "revised",
    "seed_key",
    "unknown",
    "unpack",
    "whole",
    "writing",
]
