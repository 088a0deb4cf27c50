"""Opening an agent's `.npz`, and the shipped ones."""

from functools import cache
from importlib.metadata import entry_points
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from nimmt_agents.networks.entity import EntityAgent
from nimmt_agents.networks.master.agent import Master
from nimmt_agents.networks.master.migration import migrated_master
from nimmt_agents.networks.master.search import MAX_SAMPLES, Searcher
from nimmt_agents.networks.mlp import MlpAgent
from nimmt_agents.networks.npz import read_arrays
from nimmt_agents.networks.shared import SharedAgent
from nimmt_agents.networks.stored import FORMAT, VERSION, Stored
from nimmt_env import Tables
from nimmt_env.plumbing import Array, flag, whole

_KINDS: dict[str, type[Stored]] = {
    "mlp": MlpAgent,
    "shared": SharedAgent,
    "entity": EntityAgent,
    "master": Master,
}


def load(
    path: Path,
    sample: bool | None = None,
    temperature: float | None = None,
    search: int = 0,
    any_rules: bool = False,
    policy: Any = None,
    observation: Any = None,
) -> Stored | Searcher:
    """Unless `sample` says otherwise, only a master's network draws its moves.

    With `any_rules` it also plays variants and boards that it was not trained in, if they fit it.
    The weights of a user's own module need its `policy`, and any `observation` of their own.
    """
    header, weights = read_arrays(path, FORMAT, VERSION)
    if header.get("kind") == "module":
        (point,) = entry_points(group="nimmt_agents.networks", name="module")
        network = point.load()(path, header, weights, policy, observation)
    elif policy or observation:
        raise ValueError(f"{path} holds one of our networks: leave out policy= and observation=.")
    else:
        network = _network(path, header, weights)
    return _with_options(network, sample, temperature, search, any_rules)


def _network(path: Path, header: dict[str, Any], weights: dict[str, Array]) -> Stored:
    try:
        weights = {name: array.astype(np.float32) for name, array in weights.items()}
        if header["kind"] == "master" and header["version"] < 6:
            weights = migrated_master(weights)
        network = _KINDS[header["kind"]](weights, header)
        if not network.finite:
            raise ValueError("some weights are not finite")
        if not (rules := network.own_rules(required=False)).is_house_rule:  # which may be absent
            network.policy(Tables.deal(1, 0, rules=rules, backend="numpy").view(0))
    except (KeyError, ValueError, TypeError, IndexError) as error:
        raise ValueError(
            f"The model in {path} is damaged ({type(error).__name__}: {error}). Export it again."
        ) from error
    return network


def _with_options(
    network: Stored,
    sample: bool | None,
    temperature: float | None,
    search: int,
    any_rules: bool = False,
) -> Stored | Searcher:
    """Either of `sample=False` and `temperature=0` makes it play its top move."""
    samples = whole("search", search, 0, MAX_SAMPLES)
    if (samples or temperature is not None) and not isinstance(network, Master):
        raise ValueError("Only a network of policy='master' takes search= and temperature=.")
    if temperature is not None:
        network = Master(network.arrays, network.header | {"temperature": temperature})
    if sample is not None:
        network.sample = flag("sample", sample) and temperature != 0
    network.any_rules = flag("any_rules", any_rules)
    return Searcher(network, samples) if samples and isinstance(network, Master) else network


@cache
def _shipped(name: str) -> Stored:
    path = Path(str(files("nimmt_agents") / "weights" / f"{name}.npz"))
    return _network(path, *read_arrays(path, FORMAT, VERSION))


def _own_copy(name: str, sample: bool) -> SharedAgent:
    network = SharedAgent(_shipped(name).weights, _shipped(name).header)
    network.sample = flag("sample", sample)
    return network


def _master(
    name: str,
    temperature: float | None = None,
    sample: bool = True,
    search: int = 0,
    any_rules: bool = False,
) -> Stored | Searcher:
    network = Master(_shipped(name).arrays, _shipped(name).header)
    return _with_options(network, sample, temperature, search, any_rules)


def master(
    temperature: float | None = None, sample: bool = True, search: int = 0, any_rules: bool = False
) -> Stored | Searcher:
    """The strongest: it plays for the win, mixes its moves, and remembers its opponents."""
    return _master("master", temperature, sample, search, any_rules)


def master_v1(
    temperature: float | None = None, sample: bool = True, search: int = 0, any_rules: bool = False
) -> Stored | Searcher:
    """The master of version 0.1.0, for the classic game. It is a frozen yardstick."""
    return _master("master-v1", temperature, sample, search, any_rules)


def champion(sample: bool = False) -> SharedAgent:
    """The league-trained network that reads its opponents."""
    return _own_copy("champion", sample)


def selfplay(sample: bool = False) -> SharedAgent:
    """A network of the champion's size, trained by plain self-play. It is a frozen yardstick."""
    return _own_copy("selfplay", sample)
