"""Trained networks that play in numpy, and the file format that holds them."""

import os
from dataclasses import asdict
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from nimmt_agents.neural.npz import read_arrays, write_arrays
from nimmt_agents.neural.reading import GROUPS, ROWS, SLOTS, Reading, check_rules, group_sizes
from nimmt_agents.neural.scoring import Network
from nimmt_env import Rules, View, action_encoding, encoder
from nimmt_env.plumbing import Array, flag

FORMAT, VERSION = "nimmt-agent", 1
_ACTIVATIONS: dict[str, Any] = {"tanh": np.tanh, "relu": partial(np.maximum, 0)}


class Stored(Network):
    """A network whose weights are plain arrays. A layer is `name.weight` and `name.bias`."""

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        self.weights, self.header = weights, header

    def layer(self, name: str, inputs: Array, rectify: bool = True) -> Array:
        outputs = inputs @ self.weights[f"{name}.weight"].T
        outputs += self.weights[f"{name}.bias"]
        return np.maximum(outputs, 0, out=outputs) if rectify else outputs

    def save(self, path: str | os.PathLike[str]) -> None:
        write_arrays(path, FORMAT, VERSION, self.header, self.weights)


class Mlp(Stored):
    """Layers `0`, `1`, ... on a named observation: what SB3's MlpPolicy exports to."""

    stateless = True

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        super().__init__(weights, header)
        self.encoder, self.actions = encoder(header["observation"]), header["actions"]
        self.rules = Rules(**header["rules"])
        self._activation = _ACTIVATIONS[header["activation"]]

    @classmethod
    def describe(
        cls, rules: Rules, observation: str, actions: str, activation: str
    ) -> dict[str, Any]:
        encodings = {"observation": observation, "actions": actions}
        return {"kind": "mlp", "rules": asdict(rules), "activation": activation, **encodings}

    def check(self, rules: Rules) -> None:
        layout = encoder(str(self.header["observation"])).layout
        if layout(rules) != layout(self.rules):
            differing = [k for k, value in asdict(rules).items() if value != getattr(self.rules, k)]
            wanted = ", ".join(f"{key}={getattr(self.rules, key)!r}" for key in differing)
            raise ValueError(
                f"This model was trained with {wanted}, and its observation does not fit these "
                "rules. Play it under its own rules, or train another."
            )

    def _logits(self, view: View, moving: bool) -> Array:
        self.check(view.rules)
        return super()._logits(view, moving)

    def scores(self, observations: Array) -> Array:
        hidden = len(self.weights) // 2 - 1
        for depth in range(hidden):
            observations = self._activation(self.layer(str(depth), observations, rectify=False))
        return self.layer(str(hidden), observations, rectify=False)


class Shared(Stored):
    """The numpy twin of `nimmt_training.SharedPolicy`. A test holds the two equal."""

    stateless = True
    rules = Rules()

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        super().__init__(weights, header)
        self.encoder = Reading(header["read_opponents"])

    check = staticmethod(check_rules)

    def scores(self, observations: Array) -> Array:
        blocks = np.array_split(observations, -(-len(observations) // 256))  # to stay in the cache
        return np.concatenate([self._scores(block) for block in blocks])

    def _scores(self, observations: Array) -> Array:
        cards, rows, opponents, table = split(observations)
        cards, opponents = (
            group[:, : int(group[..., 0].sum(1).max())] for group in (cards, opponents)
        )

        def each(name: str, group: Array, rectify: bool = True) -> Array:
            flat = self.layer(name, group.reshape(-1, group.shape[-1]), rectify)
            return flat.reshape(*group.shape[:2], flat.shape[-1])

        def mean(values: Array, group: Array) -> Array:
            present = group[:, None, :, 0]
            return (present @ values)[:, 0] / np.maximum(present.sum(axis=-1), 1)

        card, row = each("card", cards), each("row", rows)
        habits = mean(each("habits", each("opponent", opponents)), opponents)
        summary = [mean(card, cards), row.mean(axis=1), habits, table[:, 0]]
        context = self.layer("context", np.concatenate(summary, axis=1))

        def informed(name: str, group: Array) -> Array:
            advice = self.layer(f"context_to_{name}", context, rectify=False)
            return np.maximum(each(f"{name}_in_context", group, False) + advice[:, None], 0)

        scores = np.zeros((len(observations), SLOTS + ROWS + 1), np.float32)
        verdict = each("card_verdict", informed("card", card))
        scores[:, : cards.shape[1]] = each("card_score", verdict, False)[..., 0]
        scores[:, SLOTS:-1] = each("row_score", informed("row", row), False)[..., 0]
        return scores


def split(observations: Any) -> list[Any]:
    """A batch of `Reading` observations as four (N, members, features) arrays or tensors."""
    groups, start = [], 0
    for group, features in group_sizes().items():
        part = observations[:, start : (start := start + features * GROUPS[group])]
        groups.append(part.reshape(len(part), features, GROUPS[group]).swapaxes(1, 2))
    return groups


def load(path: Path, sample: bool = False) -> Mlp | Shared:
    header, weights = read_arrays(path, FORMAT, VERSION)
    try:
        kinds: dict[str, type[Mlp | Shared]] = {"mlp": Mlp, "shared": Shared}
        network = kinds[header["kind"]](
            {k: w.astype(np.float32) for k, w in weights.items()}, header
        )
        trial = network.scores(
            np.ones((1, *network.encoder.space(network.rules).shape), np.float32)
        )
        if trial.shape != (1, action_encoding(network.actions).space(network.rules).n):
            raise ValueError(f"it has {trial.shape[-1]} outputs")
        if not all(np.isfinite(array).all() for array in network.weights.values()):
            raise ValueError("some weights are not finite")
    except (KeyError, ValueError, TypeError, IndexError) as error:
        raise ValueError(
            f"The model in {path} is damaged ({type(error).__name__}: {error}). Export it again."
        ) from error
    network.sample = flag("sample", sample)
    return network


@cache
def _shipped(name: str) -> Mlp | Shared:
    return load(Path(str(files("nimmt_agents") / "weights" / f"{name}.npz")))


def _own_copy(name: str, sample: bool) -> Shared:
    network = Shared(_shipped(name).weights, _shipped(name).header)
    network.sample = flag("sample", sample)
    return network


def champion(sample: bool = False) -> Shared:
    """The league-trained network that reads its opponents."""
    return _own_copy("champion", sample)


def selfplay(sample: bool = False) -> Shared:
    """A network of the champion's size, trained by plain self-play. It is a frozen yardstick."""
    return _own_copy("selfplay", sample)
