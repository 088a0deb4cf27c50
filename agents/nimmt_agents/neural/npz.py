"""Plain arrays with a versioned JSON header, in one .npz file. Reading one runs no code."""

import json
import os
import zipfile
import zlib
from typing import Any

import numpy as np

from nimmt_env.plumbing import Array, atomic

MAX_BYTES = 2**30  # once unpacked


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
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError("it unpacks to more than 1 GiB")
        with np.load(path) as stored:
            arrays = dict(stored)
        header = json.loads(str(arrays.pop("header")))
        found, written = header["format"], int(header["version"])
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError) as error:
        raise ValueError(
            f"{path} is damaged, or is not a {kind} file ({error}). Use one that nimmt-train wrote."
        ) from error
    if found != kind:
        raise ValueError(f"{path} is a {found} file, but a {kind} file is needed here.")
    if written > version:
        raise ValueError(
            f"{path} has format version {written}, and this release reads up to {version}. "
            "Upgrade nimmt-env."
        )
    return header, arrays
