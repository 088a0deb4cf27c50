"""The agents of one job: loaded, checked, named in every fault, and closed once."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nimmt_env.engine.rules import Rules
from nimmt_env.play.agent import Agent, AgentError, blame
from nimmt_env.play.loading import AgentSpec, load_agent, name_of
from nimmt_env.play.moves import first_illegal
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array


@dataclass(frozen=True)
class Entrant:
    """An agent under a name. Whatever goes wrong in asking it raises AgentError."""

    name: str
    agent: Agent

    def offers(self, method: str) -> bool:
        """Does the agent have this optional method?"""
        return callable(getattr(self.agent, method, None))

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
        answer = self._array(method, view)
        if method == "observe":
            return None
        if answer.shape != view.legal.shape or answer.dtype.kind not in "iuf":
            fault = f"must return numbers of shape {view.legal.shape} from {method}(view)."
            raise blame(self.name, fault, view[:])
        return answer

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


class Lineup:
    """Loads agents, and closes each once when it is closed or its `with` block ends."""

    def __init__(self) -> None:
        self._open: list[Any] = []  # the agents' close methods

    def add(self, spec: AgentSpec, rules: Rules) -> Entrant:
        """Load an agent. One that cannot play every game may say so now, in `check(rules)`."""
        entrant = spec if isinstance(spec, Entrant) else Entrant(name_of(spec), load_agent(spec))
        agent: Any = entrant.agent
        if entrant.offers("close") and agent.close not in self._open:
            self._open.append(agent.close)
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
        with ExitStack() as stack:  # so that one that raises does not spare the others
            while self._open:
                stack.callback(self._open.pop())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
