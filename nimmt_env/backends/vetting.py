"""What is checked before a house rule is first played, so that it gives no wrong game."""

import traceback
from functools import cache
from typing import Any

import numpy as np

from nimmt_env.engine import chance, steps
from nimmt_env.engine.branchless import indices
from nimmt_env.engine.core import Engine
from nimmt_env.engine.overflow import PACKAGE, line_of
from nimmt_env.engine.programs import trace
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Counter, Phase, State, fields_of
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing import Array
from nimmt_env.tracing import made, written

_TABLES, _ALONE, _ROUNDS = 256, 3, 2
MAX_STEPS = 2000  # of a round


@cache
def vet(rules: Rules, engine: type[Engine] = Engine) -> None:
    """Raise ValueError unless the rule can be traced, and plays soundly on that `engine`."""
    if not rules.is_house_rule:
        return
    try:
        program, _ = trace(_all_that_is_asked, rules, ((), np.dtype(np.uint64)))
    except Exception as error:  # a rule's code may raise anything
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames if not each.filename.startswith((PACKAGE, *np.__path__))]
        line = line_of(own[-1].filename, own[-1].lineno or 0) if own else ""
        cause = str(error).rstrip(".")
        raise ValueError(f"The rule {rules.variant} cannot be traced: {cause}.{line}") from error
    if any(each.dtype.kind == "f" for each in made(program.body)):
        raise ValueError(
            f"The rule {rules.variant} uses floats, which may round otherwise on another device. "
            "Keep to whole numbers, and divide with //."
        )
    fields = dict(zip(program.inputs, fields_of(game_of(rules).fields).values(), strict=False))
    changed = map(fields.get, written(program.body))
    for field in (each for each in changed if isinstance(each, Counter)):
        raise ValueError(
            f"The rule {rules.variant} writes into state.{field.name}, which only the engine may: "
            "the rewards would not follow. To charge a seat, add to state.cost in after_placing()."
        )
    _play(rules, engine)


def _all_that_is_asked(state: State, keys: Array) -> None:
    game, hand = state.variant, state.hands[0]
    steps.deal(state, keys)
    game.step(state, state.zeros(state.rules.players))
    game.legal(state, state.rules.players)
    game.outlook(state, hand, hand)
    game.neighbours(state, hand)
    game.imagine(state, keys)
    asked = game.penalties, game.game_over, game.routine, game.offered, game.facts, game.exposed
    for method in (*asked, game.taken_back, game.conceal):
        method(state)


def _play(rules: Rules, kind: type[Engine]) -> None:
    """A batch, the same on the other engine, and some of its tables alone."""
    batch, rng = Engine(game_of(rules).empty(_TABLES)), np.random.default_rng(0)
    batch.seed(range(_TABLES))
    others: list[tuple[Any, Engine]] = [([n], batch.take(np.array([n]))) for n in range(_ALONE)]
    if kind is not Engine:
        others.append((slice(None), kind(batch.state.take())))
        others[-1][1].keys = batch.keys
    for each in (batch, *(other for _, other in others)):
        each.new_game()
    for _ in range(_ROUNDS * MAX_STEPS):
        state = batch.state
        for tables, other in others:
            _require_same(state, tables, other.state)
        if not (going := (state.phase != Phase.OVER) & (state.round < _ROUNDS)).any():
            return
        can_move = np.all(batch.legal().any(axis=2), axis=1) & state.deciding.any(axis=0)
        if (going & ~can_move).any():
            raise ValueError(f"{rules.variant} has a dead end: a table at which nobody can move.")
        _require_an_order(state)
        actions = batch.random_actions(chance.random_bits(rng, (rules.players, _TABLES)))
        before, round = state.paid.sum(axis=0, dtype=int), state.round.copy()
        scored = batch.step(actions)[0].T
        noted = state.paid.sum(axis=0, dtype=int) - before
        if not rules.cooperative and (scored != noted)[:, state.round == round].any():
            raise ValueError(
                f"In {rules.variant} a step scores more or less than was paid as its cards were "
                "placed, so its events cannot be true. Override price(), or add to state.cost in "
                "after_placing(), where state.cursor == self.rules.seats after a turn's last card."
            )
        for tables, other in others:
            other.step(actions[tables])
    raise ValueError(f"A round of {rules.variant} has not ended after {MAX_STEPS:,} steps.")


def _require_an_order(state: State) -> None:
    """Two cards that shared a place in the order would be placed as one."""
    trial = state.take(np.flatnonzero(state.phase == Phase.PLAY))
    trial.revealed = trial.hands[:, 0]
    if (np.sort(trial.variant.placing_order(trial), axis=0) != indices(state.rules.seats)).any():
        raise ValueError(
            f"In {state.rules.variant}, placing_order() must give each seat a place of its own, "
            "counted from 0. Break its ties."
        )


def _require_same(state: State, tables: Any, other: State) -> None:
    for name in state.layout:
        if not np.array_equal(getattr(state, name)[..., tables], getattr(other, name)):
            raise ValueError(
                f"In {state.rules.variant}, state.{name} comes out differently from the same deal "
                "and moves. A rule must leave alone the tables outside its masks, and keep nothing "
                "but its fields: no attributes, no randomness, and no variables across a loop."
            )
