"""States from positions, and to and from the numpy engine's Tables."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nimmt_env.backends import engine_for
from nimmt_env.engine.position import items
from nimmt_env.engine.rules import MAX_SCORE, Rules
from nimmt_env.engine.variants import game_of
from nimmt_env.jax import classic
from nimmt_env.jax.board import Board, Past, indices
from nimmt_env.jax.checks import integers, traced
from nimmt_env.jax.state import State, tree_where
from nimmt_env.play.tables import Tables
from nimmt_env.plumbing import one_of

# What the numpy state calls them, in order.
_PAST = "opening", "played", "paid", "took", "past_ends", "past_lengths", "past_heads"
_OWN = "game", "round", "scores", "turn", "phase", "hands", "revealed"


def to_tables(state: State) -> Tables:
    """The table axis of `state` is last."""
    ours: Any = jax.device_get(state)
    theirs = game_of(state.rules).empty(len(ours.turn))
    fields = {name: getattr(ours, name) for name in _OWN} | ours.board._asdict()
    fields |= dict(zip(_PAST, ours.past, strict=True))
    fields["took"] = (1 << ours.past.took.astype(int)) >> 1
    fields["order"] = (ours.revealed[:, None] > ours.revealed).sum(axis=1)
    fields |= {"deciding": classic.deciding(ours), "table": np.arange(theirs.size)}
    for name, values in fields.items():
        getattr(theirs, name)[...] = values
    engine, (high, low) = engine_for(theirs), ours.key.astype(np.uint64)
    engine.keys = high << np.uint64(32) | low
    return Tables(engine)


def from_tables(tables: Tables) -> State:
    if any(len(script) > 1 for script in tables._engine.scripts):
        raise ValueError("JAX would deal these tables other rounds than their record has.")
    theirs, halves = tables._state, np.divmod(tables._engine.keys, np.uint64(2**32))
    blank = State.empty(tables.rules, jnp.asarray(np.array(halves, np.uint32)))
    past = Past(*(getattr(theirs, name) for name in _PAST))
    ours = blank.replace(
        board=Board(*(getattr(theirs, name) for name in Board._fields)),
        past=past._replace(took=jnp.asarray(np.frexp(past.took)[1])),
        done=tables.done,
        **{name: getattr(theirs, name) for name in _OWN},
    )
    return jax.tree.map(lambda values, like: jnp.array(values, like.dtype), ours, blank)


def arrays_of(rules: Rules, position: Any) -> tuple[Array, Array, Array]:
    """One table's hands, rows and scores, filled up with zeros. All that is known is checked."""
    if not isinstance(position, Mapping) or not {"rows", "hands"} <= position.keys():
        raise TypeError(f"A position is a dict with rows and hands, but got {position!r}.")
    for key in position:
        one_of("position key", key, game_of(rules).position_keys)
    if not traced(dict(position)):
        plain = jax.tree.map(lambda leaf: np.asarray(leaf).tolist(), dict(position))
        for key in ("hands", "rows"):
            plain[key] = [np.trim_zeros(items(key, each), "b") for each in items(key, plain[key])]
        Tables.from_position(plain, rules=rules, backend="numpy")

    def filled(what: str, given: Any, most: int) -> Array:
        cards = integers(what, given)
        if cards.ndim != 1 or cards.size > most:
            raise ValueError(f"{what} must be a list of at most {most} whole numbers.")
        return jnp.pad(cards, (0, most - cards.size))

    hands, rows = items("hands", position["hands"], rules.players), position["rows"]
    scores = items("scores", position.get("scores", [0] * rules.players), rules.players)
    return (
        jnp.stack([filled("A hand", hand, rules.hand_size) for hand in hands]),
        jnp.stack(
            [filled("A row", row, rules.row_size) for row in items("rows", rows, rules.rows)]
        ),
        filled("scores", scores, rules.players),
    )


def lay(blank: State, hands: Array, rows: Array, scores: Array) -> State:
    """Where a position is impossible, the table is finished, with every seat flagged illegal."""
    rules, held = blank.rules, (hands > 0).sum(axis=1)
    cards = jnp.concat([each.reshape(-1, len(blank.turn)) for each in (hands, rows)])
    earlier, later = rows[:, :-1], rows[:, 1:]
    faults = (
        (cards < 0) | (cards > rules.deck),
        (cards == indices(rules.deck)[..., None] + 1).sum(axis=1) > 1,
        (held != held[0]) | (held == 0),
        (rows[:, 0] == 0) | ((later > 0) & ((earlier == 0) | (earlier > later))).any(axis=1),
        (scores < 0) | (scores >= (rules.target or MAX_SCORE + 1)),
    )
    laid = classic.open_round(blank, hands.astype(jnp.int8), rows.astype(jnp.int8))
    refused = blank.replace(done=~blank.done, illegal=~blank.illegal)
    return tree_where(jnp.concat(faults).any(axis=0), refused, laid.replace(scores=scores))
