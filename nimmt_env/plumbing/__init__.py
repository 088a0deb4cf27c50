"""What knows nothing of the game. The project's three packages share it; it is not public."""

# ruff: noqa: F401  # all of these are for the other packages to import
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
from nimmt_env.plumbing.lists import listed, once_each
from nimmt_env.plumbing.moved import keep_importable
from nimmt_env.plumbing.opened import OpenedFiles, digests, watch_files
from nimmt_env.plumbing.snapshots import Snapshot
from nimmt_env.plumbing.sums import float_sum
from nimmt_env.plumbing.words import plural, printable

Array = NDArray[Any]
