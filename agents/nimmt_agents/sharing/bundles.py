"""Opening a bundle: a `config.json`, and weights that hold no code."""

import json
from pathlib import Path
from typing import Any

from nimmt_env import Agent, load_agent
from nimmt_env.plumbing import digests, one_of, require_version, whole

FORMAT, VERSION = "nimmt-bundle", 1
CONFIG, WEIGHTS = "config.json", ("agent.npz", "agent.onnx")
_MAX_CONFIG = 1_000_000  # bytes
_OPTIONS = "sample", "search"  # that it may store. Others, such as policy=, would name code


def is_bundle(folder: Path) -> bool:
    """Also a damaged one. A training run has a `config.json` too."""
    config = folder / CONFIG
    small = config.is_file() and config.stat().st_size <= _MAX_CONFIG
    return small and FORMAT.encode() in config.read_bytes()


def read_config(folder: Path, name: object) -> dict[str, Any]:
    """`name` is for messages."""
    if not is_bundle(folder):
        raise ValueError(f"{name} holds no {CONFIG} that nimmt bundle wrote, so it is no agent.")
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        if (version := whole("version", config["version"], 1)) <= VERSION:
            one_of("weights", config["weights"], WEIGHTS)
            for option in config["options"].keys():  # noqa: SIM118  # which a list lacks
                one_of("option", option, _OPTIONS)
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ValueError(
            f"The {CONFIG} of {name} is damaged ({type(error).__name__}: {error}). Copy it again."
        ) from error
    require_version(name, version, VERSION)
    return config


def digest(path: Path) -> str:
    if not (found := digests([str(path)])[str(path)]):
        raise OSError(f"Cannot read {path}. Check its permissions.")
    return found


def load(folder: Path, **options: Any) -> Agent:
    """`options` are those of its weights' file."""
    models = sorted(each for each in folder.iterdir() if each.suffix in (".npz", ".onnx"))
    if models and not is_bundle(folder):
        raise ValueError(f"{folder} is a folder. Name the model in it, as in {models[0]}.")
    config = read_config(folder, folder)
    if not (path := folder / config["weights"]).is_file():
        raise ValueError(f"The bundle {folder} lacks its {path.name}. Copy the whole folder.")
    if digest(path) != config.get("sha256"):
        raise ValueError(
            f"{path} is not the file that this bundle was made with: it is cut short, another "
            "agent's, or only a pointer of Git LFS. Copy it again, or make a new bundle."
        )
    return load_agent(path, **config["options"] | options)
