"""A live agent that cannot be copied. It plays itself, so it must never meet a deal twice."""

import weakref
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from inspect import getclosurevars, ismodule
from typing import Any

import numpy as np

from nimmt_agents.external.text import TextAgent
from nimmt_agents.networks.agent import Model
from nimmt_env.plumbing import Array, Snapshot

_dealt: dict[int, dict[int, Array]] = {}  # by the id of an object and a seed: its deals
_kept: list[object] = []  # those that take no weak reference, so that no other gets their id


def code_of(agent: Any) -> Any:
    """The user's own object or function, inside any of our adapters."""
    if isinstance(agent, TextAgent | Model):
        agent = agent.complete if isinstance(agent, TextAgent) else agent.function
    elif type(agent).__module__.startswith("nimmt_env."):
        agent = getattr(agent, "play", agent)
    return getattr(agent, "__self__", agent)


def uncopyable_parts(code: Any, limit: int) -> list[Any]:
    """It, and what it wraps that cannot be copied: another wrapper would share that memory."""
    found = [code]
    for each in found:
        for part in map(code_of, _wrapped(each)):
            if all(part is not known for known in found):
                try:
                    Snapshot(part, limit=limit)
                except Exception:  # whatever its own pickling raises
                    found.append(part)
    return found


def _wrapped(code: Any) -> list[Any]:
    if isinstance(code, partial):
        return [code.func, *code.args, *code.keywords.values()]
    try:
        names = getclosurevars(code)
    except (TypeError, ValueError):  # it is no function, or names a variable that is not yet set
        return []
    named = [*names.nonlocals.values(), *names.globals.values(), *(code.__defaults__ or ())]
    used, modules = code.__code__.co_names, map(vars, filter(ismodule, named))
    return named + [module[name] for module in modules for name in used if name in module]


@dataclass(frozen=True)
class Uncopyable:
    name: str
    parts: list[Any]  # from `uncopyable_parts`
    reason: str  # why it cannot be copied

    @property
    def seeds(self) -> Collection[int]:
        """Those whose deals it has played."""
        return {seed for part in self.parts for seed in _dealt.get(id(part), {})}

    def refusal(self, fault: str, remedy: str) -> ValueError:
        return ValueError(
            f"Agent {self.name!r} {fault}, and might remember the cards, since it cannot be copied "
            f"({self.reason}). If it has no memory, set its attribute stateless = True. Otherwise "
            f"name it as file.py:attribute, or {remedy}."
        )


Seats = Iterable[tuple[Uncopyable, int, Array]]  # an agent, a seed, and the deals that it sits at


def require_new_deals(seats: Seats) -> None:
    held: dict[tuple[int, int], tuple[Uncopyable, list[Array]]] = {}
    for agent, seed, deals in seats:
        for part in agent.parts:
            held.setdefault((id(part), seed), (agent, []))[1].append(deals)
    for (identity, seed), (agent, blocks) in held.items():
        if len(np.unique(deals := np.concatenate(blocks))) < len(deals):
            raise agent.refusal("would meet a deal twice", "evaluate it alone")
        if np.isin(deals, _dealt.get(identity, {}).get(seed, ())).any():
            raise agent.refusal("has played these deals before", "give another seed, or none")


def note_deals(seats: Seats) -> None:
    for agent, seed, deals in seats:
        for part in agent.parts:
            if id(part) not in _dealt:
                try:
                    weakref.finalize(part, _dealt.pop, id(part))
                except TypeError:
                    _kept.append(part)
            seen = _dealt.setdefault(id(part), {})
            seen[seed] = np.union1d(seen.get(seed, deals), deals)
