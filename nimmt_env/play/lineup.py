"""The agents of one job: loaded, checked, named in every fault, and closed once."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nimmt_env.engine.rules import Rules
from nimmt_env.play.agent import OPTIONAL, Agent, AgentError, blame
from nimmt_env.play.loading import AgentSpec, load_agent, name_of
from nimmt_env.play.moves import first_illegal
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array, one_of


@dataclass(frozen=True)
class Entrant:
    """An agent under a name. Whatever goes wrong in asking it raises AgentError."""

    name: str
    agent: Agent

    def __post_init__(self) -> None:
        if not hasattr(self.agent, "act"):
            raise TypeError(f"{self.agent!r} has no act(view, rng). Give load_agent of it.")

    def offers(self, method: str) -> bool:
        """Does the agent have this optional method?"""
        return callable(getattr(self.agent, one_of("method", method, ("check", *OPTIONAL)), None))

    def act(self, view: View, rng: np.random.Generator) -> Array:
        legal = view.legal.copy("K")  # the agent may write into its view
        actions = self._array("act", view, rng)
        if actions.shape != (len(view),) or actions.dtype.kind not in "iu":
            fault = (
                f"returned {actions.dtype} of shape {actions.shape}. "
                f"It must return one integer per entry of the view: shape ({len(view)},)."
            )
            raise blame(self.name, fault, view[:])
        if (entry := first_illegal(actions, legal)) is not None:
            raise blame(self.name, f"chose the illegal action {actions[entry]}.", view[entry], 0)
        return actions

    def ask(self, method: str, view: View) -> Array | None:
        """Call `observe`, `policy` or `values`. None if the agent lacks it, and for `observe`."""
        if not self.offers(method):
            return None
        legal, answer = view.legal.copy(), self._array(method, view)
        if method == "observe":
            return None
        if answer.shape != legal.shape or answer.dtype.kind not in "iuf":
            wanted = f"numbers of shape {legal.shape}"
        elif method == "policy" and not _are_chances(answer, legal):
            wanted = "chances that add up to 1 over the legal actions, and 0 for the others,"
        elif np.isnan(answer[legal]).any():
            wanted = "no NaN for a legal action"
        else:
            return answer
        raise blame(self.name, f"must return {wanted} from {method}(view).", view[:])

    def _array(self, method: str, view: View, *more: Any) -> Array:
        try:
            answer = getattr(self.agent, method)(view, *more)
            return np.asarray(None if method == "observe" else answer)
        except AgentError:
            raise
        except Exception as error:
            where = "" if method == "act" else f"in {method}(view) "
            fault = f"{where}raised {type(error).__name__}: {error}"
            raise blame(self.name, fault, view[:]) from error


def _are_chances(policy: Array, legal: Array) -> bool:
    sums = policy.sum(axis=1), policy.sum(axis=1, where=legal)
    return bool((policy >= 0).all() and np.allclose(sums, 1, atol=1e-2))


class Lineup:
    """Loads agents, and closes each once when it is closed or its `with` block ends."""

    def __init__(self) -> None:
        self._open: list[tuple[str, Callable[[], object]]] = []  # names and close methods

    def add(self, spec: AgentSpec, rules: Rules) -> Entrant:
        """Load an agent. One that cannot play every game may say so now, in `check(rules)`."""
        entrant = spec if isinstance(spec, Entrant) else Entrant(name_of(spec), load_agent(spec))
        agent: Any = entrant.agent
        if entrant.offers("close") and all(agent.close != close for _, close in self._open):
            self._open.append((entrant.name, agent.close))
        try:
            if entrant.offers("check"):
                agent.check(rules)
        except (ValueError, TypeError):
            raise
        except Exception as error:
            raise AgentError(
                f"Agent {entrant.name!r} raised {error!r} in check(rules). "
                "Play it under rules that it accepts."
            ) from error
        return entrant

    def opponents(self, specs: AgentSpec | Sequence[AgentSpec], rules: Rules) -> list[Entrant]:
        """One agent per other seat, from one spec for all or a spec for each."""
        others, specs = rules.players - 1, listed(specs)
        if len(specs) not in (1, others):
            raise ValueError(
                f"Give one opponent, or {others} for a table of {rules.players}, not {len(specs)}."
            )
        entrants = self._each(specs, rules)
        return [entrants[seat % len(entrants)] for seat in range(others)]

    def _each(self, specs: Sequence[AgentSpec | None], rules: Rules) -> list[Any]:
        """A spec that is repeated gives one agent, and None gives None."""
        keys = [spec if isinstance(spec, str) else id(spec) for spec in specs]
        distinct = dict(zip(keys, specs, strict=True)).items()
        loaded = {key: self.add(spec, rules) for key, spec in distinct if spec is not None}
        return [loaded.get(key) for key in keys]

    def close(self) -> None:
        """A fault here is only a warning, so that it costs no result and spares no agent."""
        while self._open:
            name, close = self._open.pop(0)
            try:
                close()
            except Exception as error:
                warnings.warn(f"Agent {name!r} raised {error!r} in close().", stacklevel=2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
