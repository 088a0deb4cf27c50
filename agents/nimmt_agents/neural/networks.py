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
from nimmt_env import Rules, View
from nimmt_env.encodings.actions import make_actions
from nimmt_env.encodings.observations import ENCODERS, Encoder, make_encoder
from nimmt_env.engine.branchless import Array

FORMAT, VERSION = "nimmt-agent", 1
_ACTIVATIONS: dict[str, Any] = {"tanh": np.tanh, "relu": partial(np.maximum, 0)}
_AT_ONCE = 4096  # entries encoded at a time, which bounds the memory


class Network:
    """Plays the legal action with the highest score."""

    encoder: Encoder
    actions = "slot"

    def scores(self, observations: Array) -> Array:
        """(N, actions), in the network's own action encoding."""
        raise NotImplementedError

    def act(self, view: View, rng: np.random.Generator) -> Array:
        encoding = make_actions(self.actions, view.rules)
        slots, undecided = view.legal.argmax(axis=1), np.flatnonzero(view.legal.sum(axis=1) > 1)
        for start in range(0, len(undecided), _AT_ONCE):
            entries = undecided[start : start + _AT_ONCE]
            part = view if len(entries) == len(view) else view[entries]
            scores = self.scores(self.encoder.encode(part))
            best = np.where(encoding.mask(part.legal, part.hand), scores, -np.inf).argmax(axis=1)
            slots[entries] = encoding.to_slots(best, part.hand)
        return slots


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

    def __init__(self, weights: dict[str, Array], header: dict[str, Any]) -> None:
        super().__init__(weights, header)
        self.encoder, self.actions = make_encoder(header["observation"]), header["actions"]
        self.rules = Rules(**header["rules"])
        self._activation = _ACTIVATIONS[header["activation"]]

    @classmethod
    def describe(
        cls, rules: Rules, observation: str, actions: str, activation: str
    ) -> dict[str, Any]:
        encodings = {"observation": observation, "actions": actions}
        return {"kind": "mlp", "rules": asdict(rules), "activation": activation, **encodings}

    def check(self, rules: Rules) -> None:
        layout = ENCODERS[self.header["observation"]].layout
        if layout(rules) != layout(self.rules):
            differing = [k for k, value in asdict(rules).items() if value != getattr(self.rules, k)]
            wanted = ", ".join(f"{key}={getattr(self.rules, key)!r}" for key in differing)
            raise ValueError(
                f"This model was trained with {wanted}, and its observation does not fit these "
                "rules. Play it under its own rules, or train another."
            )

    def act(self, view: View, rng: np.random.Generator) -> Array:
        self.check(view.rules)
        return super().act(view, rng)

    def scores(self, observations: Array) -> Array:
        hidden = len(self.weights) // 2 - 1
        for depth in range(hidden):
            observations = self._activation(self.layer(str(depth), observations, rectify=False))
        return self.layer(str(hidden), observations, rectify=False)


class Shared(Stored):
    """The numpy twin of `nimmt_training.SharedPolicy`. A test holds the two equal."""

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


def load(path: Path) -> Mlp | Shared:
    header, weights = read_arrays(path, FORMAT, VERSION)
    try:
        kinds: dict[str, type[Mlp | Shared]] = {"mlp": Mlp, "shared": Shared}
        network = kinds[header["kind"]](
            {k: w.astype(np.float32) for k, w in weights.items()}, header
        )
        trial = network.scores(
            np.ones((1, *network.encoder.space(network.rules).shape), np.float32)
        )
        if trial.shape != (1, make_actions(network.actions, network.rules).size):
            raise ValueError(f"it has {trial.shape[-1]} outputs")
        if not all(np.isfinite(array).all() for array in network.weights.values()):
            raise ValueError("some weights are not finite")
    except (KeyError, ValueError, TypeError, IndexError) as error:
        raise ValueError(
            f"The model in {path} is damaged ({type(error).__name__}: {error}). Export it again."
        ) from error
    return network


@cache
def _shipped(name: str) -> Mlp | Shared:
    return load(Path(str(files("nimmt_agents") / "weights" / f"{name}.npz")))


def champion() -> Shared:
    """The league-trained network that reads its opponents."""
    network = _shipped("champion")
    return Shared(network.weights, network.header)


def selfplay() -> Shared:
    """A network of the champion's size, trained by plain self-play. It is a frozen yardstick."""
    network = _shipped("selfplay")
    return Shared(network.weights, network.header)
