"""Plain arrays with a versioned JSON header, in one .npz file. Reading one runs no code."""

import json
import os
import re
import zipfile
import zlib
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from nimmt_env.plumbing import Array, atomic, require_version

MAX_BYTES = 2**30  # that unpacking may add to a file's size. Ours are not compressed
_MEMBER = re.compile(r"([^/]+/)*[^./][^/]*\.npy")  # and not a note, or what an archiver adds


def write_arrays(
    path: str | os.PathLike[str],
    kind: str,
    version: int,
    header: dict[str, Any],
    arrays: dict[str, Array],
) -> None:
    text = json.dumps({**header, "format": kind, "version": version})
    with atomic(path) as file:
        members: dict[str, Any] = {"header": np.array(text), **arrays}
        np.savez(file, **members)


def read_arrays(
    path: str | os.PathLike[str], kind: str, version: int
) -> tuple[dict[str, Any], dict[str, Array]]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if _MEMBER.fullmatch(each.filename)]
            if sum(each.file_size for each in members) > Path(path).stat().st_size + MAX_BYTES:
                raise ValueError("unpacking would add more than 1 GiB")
            arrays = {each.filename[:-4]: _array(archive, each) for each in members}
        header = json.loads(str(arrays.pop("header")))
        found, written = header["format"], int(header["version"])
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError) as error:
        raise ValueError(
            f"{path} is damaged, or is not a {kind} file ({error}). Use one that nimmt-train wrote."
        ) from error
    if found != kind:
        raise ValueError(f"{path} is a {found} file, but a {kind} file is needed here.")
    require_version(path, written, version)
    return header, arrays


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    """numpy would allocate whatever the member claims to hold."""
    with archive.open(member) as file:
        if np.lib.format.read_magic(file) != (1, 0):
            raise ValueError(f"{member.filename} is no plain array")
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if prod(shape) * dtype.itemsize > member.file_size:
            raise ValueError(f"{member.filename} is shorter than it claims")
        file.seek(0)
        return np.lib.format.read_array(file)
