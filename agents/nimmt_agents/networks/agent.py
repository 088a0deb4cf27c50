"""From scores for each action to moves: what every network shares, and `from_model`."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from nimmt_agents.networks.memory import Memory
from nimmt_agents.networks.provenance import Training
from nimmt_env import Agent, Encoder, Rules, View, action_encoding, encoder
from nimmt_env.plumbing import Array, flag

_AT_ONCE = 4096  # entries encoded at a time, which bounds the memory


class Network:
    """Plays the legal action with the highest score, or samples from their softmax."""

    encoder: Encoder
    actions, sample = "slot", False
    name = ""
    training: Training | None = None  # where its file says
    rules: Rules | None = None  # that its sizes tie it to
    any_rules = False

    def own_rules(self, required: bool) -> Rules:
        """Those that it was trained with. If its file does not tell, the default or a refusal."""
        if self.training:
            return self.training.rules
        if required and not self.rules:
            raise ValueError(
                "This model's file does not record its rules. Give them, as in variant='classic' "
                "or --variant classic."
            )
        return self.rules or Rules()

    def check(self, rules: Rules) -> None:
        if self.training and not self.any_rules:
            self.training.check(rules)

    def scores(self, observations: Array) -> Array:
        """(N, actions), in the network's own action encoding."""
        raise NotImplementedError

    def act(self, view: View, rng: np.random.Generator) -> Array:
        logits = self._logits(view, moving=True)
        return (logits + rng.gumbel(size=logits.shape) if self.sample else logits).argmax(axis=1)

    def policy(self, view: View) -> Array:
        """(N, actions): the probability that `act` returns each slot action."""
        logits = self._logits(view, moving=False).astype(np.float64)
        if not self.sample:
            return np.eye(logits.shape[1])[logits.argmax(axis=1)]
        return softmax(logits)

    def _asked(self, view: View) -> Array:
        return view.legal.sum(axis=1) > 1

    def forward(self, view: View, moving: bool) -> Array:
        """The scores of a View. Only when it is `moving` may a memory change."""
        return self.scores(self.encoder.encode(view))

    def _logits(self, view: View, moving: bool) -> Array:
        """By slot, with minus infinity for the illegal ones."""
        logits, encoding = np.where(view.legal, 0.0, -np.inf), action_encoding(self.actions)
        for entries, part in parts(view, np.flatnonzero(self._asked(view))):
            legal, outputs = part.legal.copy(), self.forward(part, moving)
            if outputs.shape != (shape := (len(part), int(encoding.space(view.rules).n))):
                raise ValueError(
                    f"The model must return logits of shape {shape}, with actions="
                    f"{self.actions!r} under these rules, but returned {outputs.shape}."
                )
            logits[entries] = np.where(legal, encoding.by_slot(outputs, part), -np.inf)
        if not np.isfinite(logits.max(axis=1)).all():
            raise ValueError(
                "The model gave a legal action a logit of NaN or infinity, or gave them all minus "
                "infinity. Check its weights."
            )
        return logits


def softmax(logits: Array) -> Array:
    """Over the last axis. SciPy's would slow the start of every isolated agent."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def parts(view: View, entries: Array, size: int = _AT_ONCE) -> Iterator[tuple[Array, View]]:
    for start in range(0, len(entries), size):
        some = entries[start : start + size]
        yield some, view if len(some) == len(view) else view[some]


class Model(Network):
    def __init__(
        self, function: Callable[..., Any], observation: str | Encoder, actions: str, sample: bool
    ) -> None:
        if not callable(function):
            raise TypeError(f"A model is a function scores(obs, mask), but got {function!r}.")
        self.function, self.encoder = function, encoder(observation)
        self.actions, self.sample = action_encoding(actions).name, flag("sample", sample)
        self.name = getattr(function, "__name__", type(function).__name__)

    def inputs(self, view: View) -> tuple[Any, Array]:
        observations = np.ascontiguousarray(self.encoder.encode(view))
        return observations, np.ascontiguousarray(action_encoding(self.actions).mask(view))

    def forward(self, view: View, moving: bool) -> Array:
        answer = self.function(*self.inputs(view))
        if isinstance(answer, tuple) and np.ndim(answer[0]) > 1:
            raise TypeError("Without memory=, the model must return the logits alone, not a tuple.")
        return np.asarray(answer, np.float64)


class Recurrent(Model):
    def __init__(self, memory: Memory, *model: Any) -> None:
        super().__init__(*model)
        self.memory = memory

    def _asked(self, view: View) -> Array:
        """Forced moves too, as a learner in an env sees them."""
        self.memory.require_distinct(view)
        return view.deciding

    def forward(self, view: View, moving: bool) -> Array:
        before = self.memory.recall(view)
        answer = self.function(*self.inputs(view), before)
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise TypeError("With memory=, the model must return a pair: (logits, memory).")
        if (after := np.asarray(answer[1], np.float32)).shape != before.shape:
            raise ValueError(f"The model must return memory of {before.shape}, not {after.shape}.")
        if moving:
            self.memory.keep(view, after)
        return np.asarray(answer[0], np.float64)

    def observe(self, view: View) -> None:
        self.memory.forget_finished(view)

    def close(self) -> None:
        self.memory.forget(np.arange(len(self.memory)))


def from_model(
    scores: Callable[..., Any],
    observation: str | Encoder = "features",
    actions: str = "slot",
    sample: bool = False,
    memory: int | tuple[int, ...] | None = None,
) -> Agent:
    """An agent that plays by `scores(obs, mask)`, which returns (N, actions) logits.

    With the shape of a `memory`, it calls `scores(obs, mask, memory)` for (logits, memory), and
    keeps one for each table and seat, zero when a game starts.
    """
    model = scores, observation, actions, sample
    return Model(*model) if memory is None else Recurrent(Memory(memory), *model)
