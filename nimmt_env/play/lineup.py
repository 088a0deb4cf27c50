"""The agents of one job: loaded, checked against the rules, and closed once."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

from nimmt_env.engine.rules import Rules
from nimmt_env.play.agent import AgentError
from nimmt_env.play.entrant import Entrant
from nimmt_env.play.loading import AgentSpec, load, name_of
from nimmt_env.plumbing import ImportIsolation, listed, once_each
from nimmt_env.plumbing.user_code import FAULTS


def check_count(opponents: int, rules: Rules) -> None:
    if opponents not in (1, others := rules.players - 1):
        raise ValueError(
            f"Give one opponent, or {others} for a table of {rules.players}, not {opponents}."
        )


def _closer(entrant: Entrant) -> Any:
    return getattr(entrant.agent, "close", None)


class Lineup:
    """Loads agents, and closes each once when it is closed or its `with` block ends."""

    def __init__(self) -> None:
        self._open: list[Entrant] = []
        self._from_files: list[Entrant] = []

    def add(self, spec: AgentSpec, rules: Rules, *, fresh: bool = False) -> Entrant:
        """Load an agent. One that cannot play every game may say so now, in `check(rules)`.

        With `fresh`, the user's modules that a spec names or imports are run anew for it.
        """
        entrant = spec if isinstance(spec, Entrant) else Entrant(name_of(spec), *load(spec, fresh))
        agent: Any = entrant.agent
        if entrant.files and entrant is not spec:
            self._from_files.append(entrant)
        if entrant.offers("close") and all(agent.close != _closer(each) for each in self._open):
            self._open.append(entrant)
        try:
            if entrant.offers("check"):
                with ImportIsolation.of(entrant.agent):
                    agent.check(rules)
        except (ValueError, TypeError):
            raise
        except FAULTS as error:
            raise AgentError(
                f"Agent {entrant.name!r} raised {error!r} in check(rules). "
                "Play it under rules that it accepts."
            ) from error
        return entrant

    def opponents(self, specs: AgentSpec | Sequence[AgentSpec], rules: Rules) -> list[Entrant]:
        """One agent per other seat, from one spec for all or a spec for each."""
        check_count(len(listed(specs)), rules)
        entrants = self._each(listed(specs), rules)
        return [entrants[seat % len(entrants)] for seat in range(rules.players - 1)]

    def _each(self, specs: Sequence[AgentSpec | None], rules: Rules) -> list[Any]:
        """A spec that is repeated gives one agent, and None gives None."""
        return once_each(specs, lambda spec: None if spec is None else self.add(spec, rules))

    def close(self) -> None:
        """A fault here is only a warning, so that it costs no result and spares no agent."""
        while left := self._open or self._from_files:
            self._close_one(left[0])

    def _close_one(self, entrant: Entrant) -> None:
        closes = [_closer(each) for each in self._open if each.agent is entrant.agent]
        self._open = [each for each in self._open if each.agent is not entrant.agent]
        for close in closes:
            try:
                with ImportIsolation.of(entrant.agent):
                    close()
            except FAULTS as error:
                warnings.warn(f"Agent {entrant.name!r} raised {error!r} in close().", stacklevel=3)
        kept = [each for each in self._from_files if each.agent is not entrant.agent]
        isolation = ImportIsolation.of(entrant.agent)
        if len(kept) < len(self._from_files) and isinstance(isolation, ImportIsolation):
            isolation.withdraw()
        self._from_files = kept

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
