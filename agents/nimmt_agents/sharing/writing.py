"""Making a bundle."""

import json
import os
from copy import copy
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nimmt_agents.evaluation.arena import evaluate
from nimmt_agents.evaluation.entries import Spec, without_options
from nimmt_agents.evaluation.results import stamp
from nimmt_agents.evaluation.suite import LINES, Scorecard, benchmark
from nimmt_agents.networks import MlpAgent, Network, OnnxAgent, Stored, Training
from nimmt_agents.networks.master.search import Searcher
from nimmt_agents.sharing import bundles
from nimmt_agents.sharing.card import model_card
from nimmt_env import Lineup, Rules, load_agent
from nimmt_env.plumbing import atomic, check_writable, revised, writing


def bundle(
    agent: Spec,
    out: str | os.PathLike[str],
    *,
    quick: bool = False,
    workers: int = 1,
    progress: bool = False,
    rules: Rules | None = None,
    **fields: Any,
) -> Path:
    """Make the new folder `out`: a network's weights, its scorecard and a model card.

    A module of your own, or an SB3 model, goes in as ONNX. `quick` is the benchmark's.
    Give the rules if its file does not record them, and name a house rule to have it measured.
    """
    folder = _vacant(Path(out).expanduser())
    network, options = _network(agent)
    known = rules or network.own_rules(required=not fields)
    network.check(rules := revised(Rules, known, fields, ["quick", "workers", "progress", "rules"]))
    training = network.training or Training(rules, None, None)
    with TemporaryDirectory(".part", f".{folder.name}.", folder.parent) as scratch:
        (draft := Path(scratch) / "bundle").mkdir()
        weights = _save(network, training, draft)
        config = {"weights": weights.name, "sha256": bundles.digest(weights), "options": options}
        config = stamp(bundles.FORMAT, bundles.VERSION) | config
        _write(draft / bundles.CONFIG, json.dumps(config, indent=2))
        outcome, refusal = _measured(draft, rules, quick, workers=workers, progress=progress)
        outcome = outcome and replace(outcome, agent=folder.name)
        if isinstance(outcome, Scorecard):
            _write(draft / "scorecard.json", json.dumps(outcome.to_dict(), indent=2))
        shown = training if weights.suffix == ".npz" else replace(training, variants=())
        about = config, shown.shared(), _settings(agent, training), outcome, refusal
        _write(draft / "README.md", model_card(folder.name, *about))
        with writing(folder):
            if folder.is_dir():
                _vacant(folder).rmdir()
            draft.rename(folder)
    return folder


def _vacant(folder: Path) -> Path:
    if not folder.is_dir():
        if folder.exists():
            raise ValueError(f"{folder} is a file. Name a new folder for the bundle.")
        return check_writable(folder).absolute()
    if any(folder.iterdir()) or folder.samefile("."):
        raise ValueError(f"The folder {folder} is in use. Name a new one for the bundle.")
    return folder.resolve()


def _network(agent: Spec) -> tuple[Network, dict[str, Any]]:
    """And the options that its file does not hold."""
    found: Any = load_agent(agent)
    options = {"search": found.samples} if isinstance(found, Searcher) else {}
    if not isinstance(found := found.master if options else found, Network):
        raise ValueError(
            "A bundle holds a network's weights and no code, and this agent is code. Give a "
            "network: one of ours by name, an .npz, an .onnx or an SB3 .zip."
        )
    return found, options | {"sample": found.sample}


def _save(network: Network, training: Training, folder: Path) -> Path:
    plain, onnx = (folder / name for name in bundles.WEIGHTS)
    if isinstance(network, Stored) and network.header["kind"] != "module":
        (stored := copy(network)).training = training.shared()
        if isinstance(network, MlpAgent):
            own = replace(training, rules=network.rules).shared().rules
            stored.header = network.header | {"rules": own.to_dict()}
        stored.save(plain)
        return plain
    if isinstance(network, OnnxAgent):
        with atomic(onnx) as file:
            file.write(network.data)
    else:
        (point,) = entry_points(group="nimmt_agents.networks", name="export")
        point.load()(network, onnx, rules=training.rules)
    return onnx


def _measured(folder: Path, rules: Rules, quick: bool, **options: Any) -> tuple[Any, str]:
    """Its scorecard. Or else any result under its own rules, and why it cannot play the suite."""
    try:
        with Lineup() as lineup:
            entrant = lineup.add(folder, LINES[0].rules)
            for line in LINES:
                lineup.add(entrant, line.rules)
    except ValueError as error:
        deals = 200 if quick else 2000
        own = evaluate(folder, "heuristic", deals, rules=rules, **options) if rules.loaded else None
        return own, str(error)
    return benchmark(folder, quick=quick, **options), ""


def _settings(agent: Spec, training: Training) -> dict[str, Any]:
    """Those of the run in whose folder its file lies."""
    if not isinstance(agent, str | os.PathLike):
        return {}
    path = Path(without_options(os.fspath(agent))).expanduser()
    for folder in path.parents[:2] if path.is_file() else ():
        if (folder / "checkpoint.npz").is_file() and (folder / "config.json").is_file():
            config = json.loads((folder / "config.json").read_bytes())
            if (config.pop("rules"), config["seed"]) == (training.rules.to_dict(), training.seed):
                return config
    return {}


def _write(path: Path, text: str) -> None:
    with atomic(path) as file:
        file.write(f"{text}\n".encode())
