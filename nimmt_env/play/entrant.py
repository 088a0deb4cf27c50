"""Asking an agent: its answers are checked, and every fault bears its name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from nimmt_env.play.agent import OPTIONAL, Agent, AgentError
from nimmt_env.play.moves import action_number, allowed
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array, ImportIsolation, one_of
from nimmt_env.plumbing.user_code import FAULTS, raised


@dataclass(frozen=True)
class Entrant:
    """An agent under a name. Whatever goes wrong in asking it raises AgentError."""

    name: str
    agent: Agent
    files: tuple[str, ...] = ()  # the user's files that it was loaded from

    def __post_init__(self) -> None:
        if not hasattr(self.agent, "act"):
            raise TypeError(f"{self.agent!r} has no act(view, rng). Give load_agent of it.")

    def offers(self, method: str) -> bool:
        """Does the agent have this optional method?"""
        return callable(getattr(self.agent, one_of("method", method, ("check", *OPTIONAL)), None))

    @property
    def stateless(self) -> bool:
        """It says that it has no memory and treats entries apart. A subclass must say so anew."""
        declared = vars(type(self.agent)).get("stateless")
        return getattr(self.agent, "__dict__", {}).get("stateless", declared) is True

    @property
    def greedy(self) -> bool:
        """Its own class says that `act` is `view.routine_actions(view.greedy_slot, rng)`."""
        own_act = "act" in getattr(self.agent, "__dict__", {})
        return vars(type(self.agent)).get("greedy") is True and not own_act

    @cached_property
    def singly(self) -> bool:
        """It answers entry by entry, through an `act_each` that no subclass's `act` overrides."""
        methods = (vars(each) for each in type(self.agent).__mro__)
        return "act_each" in next((own for own in methods if {"act", "act_each"} & set(own)), ())

    def act(self, view: View, rng: np.random.Generator) -> Array:
        actions, fault = self.attempt(view, rng)
        if fault:
            raise fault
        return actions

    def attempt(
        self, view: View, rng: np.random.Generator, tell: Callable[[int], object] | None = None
    ) -> tuple[Array, AgentError | None]:
        """The actions of the entries that were asked, with -1 for a fault, and the first fault.

        An agent that answers `singly` is not asked for the entries after one that it fails at.
        `tell` hears each of its answers at once.
        """
        legal = view.legal.copy("K")  # the agent may write into its view
        actions, fault = self._each(view, rng, tell) if self.singly else self._all(view, rng)
        fine = allowed(actions, legal[: len(actions)])
        if fault is None and np.count_nonzero(fine) == len(fine):
            return actions, None
        entry = int(fine.argmin())
        illegal = f"chose the illegal action {actions[entry]}."
        fault = fault or AgentError.at(self.name, illegal, view[entry], 0)
        return np.where(fine, actions.astype(np.int64), -1), fault

    def _all(self, view: View, rng: np.random.Generator) -> tuple[Array, AgentError | None]:
        try:
            actions = self._array("act", view, rng)
        except AgentError as error:
            return np.full(len(view), -1), error
        if actions.shape == (len(view),) and actions.dtype.kind in "iu":
            return actions, None
        fault = (
            f"returned {actions.dtype} of shape {actions.shape}. "
            f"It must return one integer per entry of the view: shape ({len(view)},)."
        )
        return np.full(len(view), -1), AgentError.at(self.name, fault, view[:])

    def _each(
        self, view: View, rng: np.random.Generator, tell: Callable[[int], object] | None
    ) -> tuple[Array, AgentError | None]:
        actions: list[int] = []
        try:
            with ImportIsolation.of(self.agent):
                for action in islice(self.agent.act_each(view, rng), len(view)):  # type: ignore[attr-defined]
                    actions.append(action_number(action, "an entry"))
                    if tell:
                        tell(actions[-1])
            if len(actions) < len(view):
                raise ValueError("act_each must yield an action for every entry.")
        except AgentError as error:
            return np.array([*actions, -1]), error
        except FAULTS as error:
            fault = AgentError.at(self.name, raised(error), view[len(actions)], 0)
            fault.__cause__ = error
            return np.array([*actions, -1]), fault
        return np.array(actions, np.int64), None

    def ask(self, method: str, view: View) -> Array | None:
        """Call `observe`, `policy` or `values`. None if the agent lacks it, and for `observe`."""
        if not self.offers(method):
            return None
        legal, answer = view.legal.copy(), self._array(method, view)
        if method == "observe":
            return None
        if answer.shape != legal.shape or answer.dtype.kind not in "iuf":
            wanted = f"numbers of shape {legal.shape}"
        elif method == "policy" and not _is_distribution(answer, legal):
            wanted = "probabilities that add up to 1 over the legal actions, and 0 for the others,"
        elif np.isnan(answer[legal]).any():
            wanted = "no NaN for a legal action"
        else:
            return answer
        raise AgentError.at(self.name, f"must return {wanted} from {method}(view).", view[:])

    def _array(self, method: str, view: View, *more: Any) -> Array:
        try:
            with ImportIsolation.of(self.agent):
                answer = getattr(self.agent, method)(view, *more)
            return np.asarray(None if method == "observe" else answer)
        except AgentError:
            raise
        except FAULTS as error:
            where = "" if method == "act" else f"in {method}(view) "
            raise AgentError.at(self.name, where + raised(error), view[:]) from error


def _is_distribution(policy: Array, legal: Array) -> bool:
    sums = policy.sum(axis=1), policy.sum(axis=1, where=legal)
    return bool((policy >= 0).all() and np.allclose(sums, 1, atol=1e-2))
