"""States from positions, and to and from the numpy engine's Tables."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nimmt_env.backends import engine_for
from nimmt_env.engine.branchless import indices
from nimmt_env.engine.position import items
from nimmt_env.engine.rules import MAX_SCORE, Rules
from nimmt_env.engine.state import fields_of
from nimmt_env.engine.variant import Variant
from nimmt_env.engine.variants import game_of
from nimmt_env.jax import steps
from nimmt_env.jax.checks import integers
from nimmt_env.jax.state import State, tree_where
from nimmt_env.jax.wide import Wide
from nimmt_env.play.tables import Tables
from nimmt_env.plumbing import one_of


def to_tables(state: State) -> Tables:
    """The table axis of `state` is last."""
    ours: State = jax.device_get(state)
    theirs = game_of(state.rules).empty(len(ours.turn))
    for name, values in (ours._fields | {"table": np.arange(theirs.size)}).items():
        getattr(theirs, name)[...] = values
    engine = engine_for(theirs)
    engine.keys[...] = Wide(*ours.key).joined()
    return Tables(engine)


def from_tables(tables: Tables) -> State:
    if any(len(script) > 1 for script in tables._engine.scripts):
        raise ValueError("JAX would deal these tables other rounds than their record has.")
    theirs = tables._state
    blank = State.empty(tables.rules, jnp.asarray(np.array(Wide.of(tables._engine.keys))))
    fields = {name: np.array(getattr(theirs, name)) for name in fields_of(type(theirs))}
    return jax.tree.map(jnp.asarray, blank._with(fields).replace(done=np.array(tables.done)))


def on_host(rules: Rules, position: Any) -> State:
    """One table, which the numpy engine checks and lays out. Zeros may pad its cards."""
    if isinstance(position, Mapping):
        position = jax.tree.map(lambda leaf: np.asarray(leaf).tolist(), dict(position))
        for key in position.keys() & {"hands", "rows"}:
            position[key] = [_trimmed(key, each) for each in items(key, position[key])]
        if "pile" in position:
            position["pile"] = _trimmed("pile", position["pile"])
    state = from_tables(Tables.from_position(position, rules=rules, backend="numpy"))
    return jax.tree.map(lambda leaf: leaf[..., 0], state)


def _trimmed(what: str, cards: Any) -> Any:
    return np.trim_zeros(items(what, cards), "b")


def arrays_of(rules: Rules, position: Any) -> tuple[Array, Array, Array]:
    """A traced position's hands, rows and scores, filled up with zeros. Its form is checked."""
    if type(game_of(rules)).lay is not Variant.lay or rules.cooperative:
        raise ValueError(
            f"A position of {rules.variant} is laid out on the host, so it cannot be traced. Call "
            "from_position outside jit and vmap, and pass the state in."
        )
    if not isinstance(position, Mapping) or not {"rows", "hands"} <= position.keys():
        raise TypeError(f"A position is a dict with rows and hands, but got {position!r}.")
    for key in position:
        one_of("position key", key, game_of(rules).position_keys)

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
            [filled("A row", row, rules.row_width) for row in items("rows", rows, rules.rows)]
        ),
        filled("scores", scores, rules.players),
    )


def lay(blank: State, hands: Array, rows: Array, scores: Array) -> State:
    """Where a position is impossible, the table is finished, with every seat flagged illegal."""
    rules, held = blank.rules, (hands > 0).sum(axis=1)
    cards = jnp.concat([each.reshape(-1, len(blank.turn)) for each in (hands, rows)])
    earlier, later = rows[:, :-1], rows[:, 1:]
    misplaced = (earlier == 0) | ((earlier > later) & game_of(rules).ascending)
    faults = (
        (cards < 0) | (cards > rules.deck),
        (cards == indices(rules.deck)[..., None] + 1).sum(axis=1) > 1,
        (held != held[0]) | (held == 0),
        (rows[:, 0] == 0) | ((later > 0) & misplaced).any(axis=1),
        (rows[:, rules.row_size :] > 0).any(axis=1),
        (scores < 0) | (scores >= (rules.target or MAX_SCORE + 1)),
    )
    given = {"hands": hands, "rows": rows, "turn": rules.hand_size - held[0]}
    laid, _ = blank._with(blank._fields | given)._after(steps.open_round)
    refused = blank.replace(done=~blank.done, illegal=~blank.illegal)
    return tree_where(jnp.concat(faults).any(axis=0), refused, laid.replace(scores=scores))
