"""A live agent that cannot be copied. It plays itself, so it must never meet a deal twice."""

import weakref
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from nimmt_agents.external.text import TextAgent
from nimmt_agents.neural.scoring import Model
from nimmt_env.plumbing import Array

_dealt: dict[int, dict[int, Array]] = {}  # by the id of an object and a seed: its deals


def code_of(agent: Any) -> Any:
    """The user's own object or function, inside any of our adapters."""
    if isinstance(agent, TextAgent | Model):
        agent = agent.complete if isinstance(agent, TextAgent) else agent.function
    elif type(agent).__module__.startswith("nimmt_env."):
        agent = getattr(agent, "play", agent)
    return getattr(agent, "__self__", agent)


@dataclass(frozen=True)
class Original:
    name: str
    code: Any
    reason: str  # why it cannot be copied

    @property
    def seeds(self) -> Collection[int]:
        """Those whose deals it has played."""
        return _dealt.get(id(self.code), {})

    def refusal(self, fault: str, remedy: str) -> ValueError:
        return ValueError(
            f"Agent {self.name!r} {fault}, and might remember the cards, since it cannot be copied "
            f"({self.reason}). If it has no memory, set its attribute stateless = True. Otherwise "
            f"name it as file.py:attribute, or {remedy}."
        )


Seats = Iterable[tuple[Original, int, Array]]  # an agent, a seed, and deals at which it has a seat


def require_new_deals(seats: Seats) -> None:
    held: dict[tuple[int, int], tuple[Original, list[Array]]] = {}
    for original, seed, deals in seats:
        held.setdefault((id(original.code), seed), (original, []))[1].append(deals)
    for (code, seed), (original, parts) in held.items():
        if len(np.unique(deals := np.concatenate(parts))) < len(deals):
            raise original.refusal("would meet a deal twice", "evaluate it alone")
        if np.isin(deals, _dealt.get(code, {}).get(seed, ())).any():
            raise original.refusal("has played these deals before", "give another seed, or none")


def note_deals(seats: Seats) -> None:
    for original, seed, deals in seats:
        if id(original.code) not in _dealt:
            with suppress(TypeError):  # it takes no weak reference
                weakref.finalize(original.code, _dealt.pop, id(original.code))
        seen = _dealt.setdefault(id(original.code), {})
        seen[seed] = np.union1d(seen.get(seed, deals), deals)
