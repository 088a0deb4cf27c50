"""Asking an agent about the decisions of a seat that it does not play."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nimmt_agents.external.isolated import Isolated
from nimmt_agents.external.process import SilentError
from nimmt_env import AgentError, Entrant, View
from nimmt_env.plumbing import Array

Adviser = Entrant | Isolated
SEED = 0  # of an adviser's generator, here or in its own process, so that a review repeats


@dataclass(frozen=True)
class Opinion:
    choice: int  # its likeliest move if it has a policy, and otherwise the one that it made
    probs: Array | None  # by action
    margins: Array | None  # by action: what it expects from here to the round's end

    def figures(self, action: int) -> tuple[str | None, str | None]:
        """The chance and the margin of a legal action, as they are shown, if it has them."""
        chance = None if self.probs is None else f"{self.probs[action]:.0%}"
        return chance, None if self.margins is None else signed(self.margins[action])


def signed(bullheads: float) -> str:
    return f"{bullheads:+z.1f}"


def opinions(adviser: Adviser, views: Sequence[View], seconds: float) -> Iterator[Opinion]:
    """On each decision among `views`, which are what a ViewRecorder keeps."""
    rng = np.random.default_rng(SEED)
    return (_opinion(adviser, view, rng) for view in _decisions(adviser, views, seconds))


def advise(adviser: Adviser, views: Sequence[View], seconds: float) -> Opinion:
    """On the last of `views`. An adviser with a memory is first taken through the others."""
    rng = np.random.default_rng(SEED)
    for view in _decisions(adviser, [] if adviser.stateless else views[:-1], seconds):
        adviser.act(view[:], rng)
    return _opinion(adviser, views[-1], rng)


def _decisions(adviser: Adviser, views: Sequence[View], seconds: float) -> Iterator[View]:
    deadline = time.monotonic() + seconds
    for done, view in enumerate(views):
        if time.monotonic() > deadline:
            raise SilentError(
                f"Agent {adviser.name!r} got through only {done} of {len(views)} positions in "
                f"{seconds:g} s. Choose a quicker one."
            )
        if view.deciding[0]:
            yield view
        else:
            adviser.ask("observe", view[:])


def _opinion(adviser: Adviser, view: View, rng: np.random.Generator) -> Opinion:
    # These come first, since `act` moves a memory on. An agent may write into its view.
    answers = [adviser.ask(method, view[:]) for method in ("policy", "values")]
    probs, margins = (None if each is None else each[0].astype(float) for each in answers)
    if margins is not None and not np.isfinite(margins[view.legal[0]]).all():
        fault = "must return a finite margin for each legal action from values(view)."
        raise AgentError.at(adviser.name, fault, view)
    choice = int(adviser.act(view[:], rng)[0])
    if probs is not None and probs[choice] < probs.max():
        choice = int(probs.argmax())
    return Opinion(choice, probs, margins)
