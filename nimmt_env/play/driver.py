"""Agents in their seats: asking each for its moves, and checking what it answers."""

from collections.abc import Sequence

import numpy as np

from nimmt_env.engine.branchless import Array
from nimmt_env.engine.core import Engine
from nimmt_env.engine.rules import Rules
from nimmt_env.play.agent import Agent, AgentError, blame
from nimmt_env.play.loading import AgentSpec, load_agent, name_of
from nimmt_env.play.view import View

Named = tuple[str, Agent]


def named(spec: AgentSpec, rules: Rules) -> Named:
    """Load an agent. One that cannot play every game may say so early, in `check(rules)`."""
    agent = load_agent(spec)
    if check := getattr(agent, "check", None):
        try:
            check(rules)
        except (ValueError, TypeError):
            raise
        except Exception as error:
            raise AgentError(
                f"Agent {name_of(spec)!r} raised {error!r} in check(rules). "
                "Play it under rules that it accepts."
            ) from error
    return name_of(spec), agent


def load_opponents(specs: AgentSpec | Sequence[AgentSpec], rules: Rules) -> list[Named]:
    """One agent per other seat, from one spec for all or a spec for each."""
    others = rules.players - 1
    if isinstance(specs, str) or not isinstance(specs, Sequence):
        specs = [specs]
    if len(specs) not in (1, others):
        raise ValueError(
            f"Give one opponent, or {others} for a table of {rules.players}, not {len(specs)}."
        )
    keys = [spec if isinstance(spec, str) else id(spec) for spec in specs]
    loaded = {key: named(spec, rules) for key, spec in dict(zip(keys, specs, strict=True)).items()}
    return [loaded[keys[seat % len(keys)]] for seat in range(others)]


class Seating:
    def __init__(self, agents: Sequence[Named], places: Array) -> None:
        """`places` is (players, tables): an index into `agents`, or -1 for a seat played outside.

        An agent that holds several seats is asked for all of them in one call.
        """
        self._held: dict[int, tuple[Named, Array]] = {}
        for index, entry in enumerate(agents):
            _, held = self._held.get(id(entry[1]), (entry, False))
            self._held[id(entry[1])] = entry, (places == index) | held

    def actions(self, engine: Engine, rng: np.random.Generator, idle: Array | None = None) -> Array:
        """(tables, players) slot actions. Seats that were not asked hold wait."""
        asked = engine.state.deciding if idle is None else engine.state.deciding & ~idle
        actions = np.full((engine.size, engine.rules.players), engine.game.wait, np.int64)
        for (name, agent), held in self._held.values():
            seats, tables = np.divmod(np.flatnonzero(asked & held), engine.size)
            if len(tables):
                actions[tables, seats] = ask(name, agent, View(engine.state, seats, tables), rng)
        return actions


def ask(name: str, agent: Agent, view: View, rng: np.random.Generator) -> Array:
    legal = view.legal.T.copy()
    try:
        actions = np.asarray(agent.act(view, rng))
    except AgentError:
        raise
    except Exception as error:
        fault = f"raised {type(error).__name__}: {error}"
        raise blame(name, fault, _narrow(agent, view, rng), 0) from error
    if actions.shape != (len(view),) or actions.dtype.kind not in "iu":
        fault = (
            f"returned {actions.dtype} of shape {actions.shape}. "
            f"It must return one integer per entry of the view: shape ({len(view)},)."
        )
        raise blame(name, fault, view[0], 0)
    allowed = (legal & (actions == np.arange(len(legal))[:, None])).any(axis=0)
    if not allowed.all():
        entry = int(allowed.argmin())
        raise blame(name, f"chose the illegal action {actions[entry]}.", view[entry], 0)
    return actions


def _narrow(agent: Agent, view: View, rng: np.random.Generator) -> View:
    """Halve a view that made `agent` fail, down to one entry."""
    while len(view) > 1:
        half = len(view) // 2
        try:
            agent.act(view[:half], rng)
        except Exception:
            view = view[:half]
        else:
            view = view[half:]
    return view[0]
