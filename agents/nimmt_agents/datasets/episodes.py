"""A data set as Minari's: an episode for each seat of each game."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from nimmt_agents.evaluation.progress import Meter
from nimmt_env.plumbing import Array, locked, require_extra, writing

_AT_ONCE = 500  # episodes
_OVERHEAD = 20_000  # bytes that HDF5 spends on each


def minari_path(dataset_id: str) -> Path:
    """Where Minari would keep a data set of this name, which must be valid and free."""
    require_extra("data", "pyarrow", "minari", "h5py")
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.storage import get_dataset_path

    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise ValueError(
            f"Minari does not take the name {dataset_id!r}. Write it like nimmt/greedy-v0: with "
            "letters, digits, - and _, at least two of them before a /, and a version at the end."
        ) from None
    if (path := get_dataset_path(dataset_id)).exists():
        raise ValueError(f"Minari already has {dataset_id}, at {path}. Give it another version.")
    for outer in Path(dataset_id).parents[:-1]:
        if get_dataset_path(f"{outer}/data").exists():
            raise ValueError(f"{outer} is a data set, and cannot hold another. Change the name.")
    return path


def export_minari(
    folder: str | os.PathLike[str], dataset_id: str, *, progress: bool = False
) -> Path:
    """Add a finished data set to Minari's local ones, as `dataset_id`, and return its place."""
    target = minari_path(dataset_id)
    import minari
    from minari.dataset.minari_storage import MinariStorage
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

    from nimmt_agents.datasets.shards import finished, read_columns

    plan, shards, decisions = finished(Path(folder))
    players = plan["rules"]["players"]
    actions = read_columns(min(shards))["mask"].shape[1]  # a house rule need not be at hand
    low, high = plan["observation_bounds"]
    bounds = -np.inf if low is None else low, np.inf if high is None else high
    observation = spaces.Box(*bounds, tuple(plan["observation_shape"]), plan["observation_type"])
    mask = spaces.Box(0, 1, (actions,), np.int8)
    space = spaces.Dict({"observation": observation, "action_mask": mask})
    episodes, each = plan["games"] * players, observation.low.nbytes + mask.low.nbytes
    _require_room(get_dataset_path(), episodes * _OVERHEAD + (decisions + episodes) * each)

    with _staging(get_dataset_path(), dataset_id) as staging, writing(target):
        data = staging / "data"
        storage = MinariStorage.new(data, space, spaces.Discrete(actions), jpeg_encoding=False)
        storage.update_metadata(
            {"dataset_id": dataset_id, "minari_version": minari.__version__, "nimmt": plan}
        )
        with Meter(plan["games"], progress, "Export") as meter:
            for path, numbers in shards.items():
                for count, run in _in_runs(read_columns(path), plan):
                    storage.update_episodes(run)
                    meter.show(count / players)
                meter.advance(len(numbers), played=True)
        namespace = dataset_id.rpartition("/")[0]
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
        staging.rename(minari_path(dataset_id))
    return target


def _require_room(root: Path, needed: int) -> None:
    """HDF5 does not survive a full disk."""
    if needed > (free := shutil.disk_usage(root).free):
        raise ValueError(
            f"The export would take about {needed / 1e6:,.0f} MB, and {root} has "
            f"{free / 1e6:,.0f} MB free. Make room, or set MINARI_DATASETS_PATH."
        )


@contextmanager
def _staging(root: Path, dataset_id: str) -> Iterator[Path]:
    """An empty folder that Minari does not list. It replaces what a killed export has left."""
    hidden = root / f".{dataset_id.replace('/', '.')}.part"
    hidden.mkdir(exist_ok=True)
    try:
        with locked(hidden, "exporting"):
            try:
                shutil.rmtree(staging := hidden / "draft", ignore_errors=True)
                staging.mkdir()
                yield staging
            finally:
                shutil.rmtree(hidden, ignore_errors=True)
    finally:
        with suppress(OSError):  # on Windows, the lock's file kept it until now
            hidden.rmdir()


def _in_runs(columns: dict[str, Array], plan: dict[str, Any]) -> Iterator[tuple[int, list[Any]]]:
    """A shard's episodes, some at a time, with their number so far."""
    from minari.data_collector import EpisodeBuffer

    stops = np.flatnonzero(columns["done"]) + 1
    waiting = np.arange(columns["mask"].shape[1]) == plan["wait_action"]
    run = []
    for index, (start, stop) in enumerate(pairwise([0, *stops])):
        own = {name: values[start:stop] for name, values in columns.items()}
        seen = np.vstack([own["observation"], columns["final_observation"][index]])
        about = {name: own[name][0] for name in ("game", "seat", "agent")}
        episode = EpisodeBuffer(
            options={name: value for name, value in about.items() if value is not None},
            observations={
                "observation": seen.reshape(-1, *plan["observation_shape"]),
                "action_mask": np.vstack([own["mask"], waiting]).astype(np.int8),
            },
            actions=own["action"],
            rewards=own["reward"],
            terminations=own["done"],
            truncations=np.zeros_like(own["done"]),
            infos={},
        )
        run.append(episode)
        if len(run) == _AT_ONCE or stop == stops[-1]:
            yield index + 1, run
            run = []
