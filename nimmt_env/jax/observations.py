"""A View as the flat array of an encoder. The numpy encoder says where each piece lies."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nimmt_env.encodings.entities.counting import stacked
from nimmt_env.encodings.entities.encoder import SEATS
from nimmt_env.encodings.entities.features import features
from nimmt_env.encodings.entities.inputs import HINDSIGHT, SPARE, Cards, Hindsight, Inputs
from nimmt_env.encodings.observations import encoder
from nimmt_env.encodings.pieces import PieceEncoder
from nimmt_env.engine.rules import Rules
from nimmt_env.jax import classic
from nimmt_env.jax.board import bullheads, indices
from nimmt_env.jax.checks import traced
from nimmt_env.jax.state import State
from nimmt_env.jax.view import View

Pieces = dict[str, Any]  # by name, whole numbers with the table axis last


def chosen(observation: str | PieceEncoder, rules: Rules) -> PieceEncoder:
    """The encoder, if it runs on JAX: one of the two, or one whose pieces can be traced."""
    found = encoder(observation) if observation in ("features", "entities") else observation
    remedy = "Use 'features', 'entities' or a traceable PieceEncoder."
    if found is encoder("planes") or not isinstance(found, PieceEncoder):
        raise ValueError(f"The JAX env has no observation {observation!r}. {remedy}")
    if not isinstance(observation, str):
        keys = jax.ShapeDtypeStruct((2, 1), jnp.uint32)
        try:
            jax.eval_shape(lambda k: numbers(found, View(State.empty(rules, k), k[0])), keys)
        except (TypeError, AttributeError, IndexError) as error:
            raise ValueError(f"JAX cannot trace this observation. {remedy}") from error
    return found


def numbers(of: PieceEncoder, view: View) -> Array:
    """(features, N) bytes, not yet scaled."""
    in_jax = {encoder("features")._pieces: _features, encoder("entities")._pieces: _entities}
    if own := in_jax.get(of._pieces):
        pieces = own(view)
    else:
        seen: Any = view
        pieces = {each.name: jnp.moveaxis(each.values, 0, -1) for each in of._pieces(seen)}
        for name, values in pieces.items():
            if not traced(values) and not values.min() >= 0:
                raise ValueError(f"The piece {name!r} is below 0 or not a number. Shift it.")
    capped = [
        jnp.clip(pieces[span.name].astype(jnp.int32), 0, span.top).astype(jnp.uint8)
        for span in of.layout(view.rules)
    ]
    return jnp.concat([each.reshape(-1, len(view)) for each in capped])


def scaled(of: PieceEncoder, rules: Rules, numbers: Array) -> Array:
    return numbers.astype(jnp.float32) * of.scales(rules)[1]


def groups(view: View) -> dict[str, Array]:
    """The "entities" features by group: (features, members, N) bytes."""
    by_group = features(jnp, _inputs(view), view.rules)
    found: dict[str, Any] = {group: stacked(jnp, each) for group, each in by_group.items()}
    return found | {"seat": _widened(found["seat"])}


def _entities(view: View) -> Pieces:
    return {
        f"{group}_{name}": values[index]
        for group, values in groups(view).items()
        for index, name in enumerate(encoder("entities").features[group])
    }


def _features(view: View) -> Pieces:
    state, outlook = view._state, view._outlook(view._hand)
    return {
        "held": view._hand > 0,
        "hand": view._hand,
        "bullheads": bullheads(view._hand),
        **vars(outlook),
        "row": outlook.row + 1,
        "at_stake": outlook.row_bullheads,
        "row_ends": state.board.ends,
        "row_lengths": state.board.lengths,
        "row_bullheads": state.board.heads,
        "cheapest": classic.cheapest(state.board.heads),
        "revealed": _widened(view._rotated(state.revealed)),
        "scores": _widened(view._rotated(state.scores)),
        "players": jnp.full(len(view), view.rules.players),
        "turn": state.turn,
        "round": state.round,
        "choosing": view._choosing(),
    }


def _inputs(view: View) -> Inputs:
    rules, state, size, hand = view.rules, view._state, len(view), _cards(view, view._hand)
    finished = indices(rules.hand_size)[..., None] < state.turn
    played = view._rotated(state.past.played)[:, 1:] * finished
    members = {"row": rules.rows, "seat": rules.seats, "table": 1}
    numbers = {
        "queue": view._queue(),
        "known": jnp.zeros((rules.players - 1, 0, size)),
        "played": played,
        "ends": state.board.ends,
        "below_ends": view._unseen_below(state.board.ends),
        "lengths": state.board.lengths,
        "room": classic.room(rules, state.board.lengths),
        "bullheads": state.board.heads,
        "cheapest": classic.cheapest(state.board.heads),
        "marked": jnp.zeros((rules.rows, size), bool),
        "paid": view._row_outlook().paid,
        "unseen": view.unseen_count,
        "turn": state.turn,
        "round": jnp.minimum(state.round, 10_000),
        "phase": state.phase,
    }
    seen: Any = {
        "hand": hand,
        "offered": Cards(*(field[:0] for field in hand)),
        "revealed": _cards(view, view._rotated(state.revealed)),
        "scores": view._rotated(state.scores),
        "hindsight": _hindsight(view, played[:HINDSIGHT]),
        "spare": {g: jnp.zeros((SPARE[g], members[g], size), jnp.int16) for g in SPARE},
    }
    return Inputs(**seen, **{name: _int16(each) for name, each in numbers.items()})


def _cards(view: View, cards: Array) -> Cards:
    of, end = view._outlook(cards), view._landing(cards).row_end
    facts = of.row, of.too_low, of.cost, of.room, of.row_bullheads, of.gap, of.below
    return Cards(*map(_int16, (cards, bullheads(cards), *facts, end)))


def _hindsight(view: View, played: Array) -> Hindsight:
    def on_the_rows_of(turn: Array) -> Any:
        cards = played * (played[turn] > 0)
        of: Any = view._landing(cards, turn)
        fits = ~of.too_low
        return (
            cards,
            of.too_low.astype(jnp.int8),
            of.cost,
            of.room * fits,
            (cards - of.row_end) * fits,
        )

    facts = jax.lax.map(on_the_rows_of, jnp.arange(len(played)))
    return Hindsight(*(each[np.triu_indices(len(played))] for each in facts))


def _int16(values: Any) -> Any:
    return values if values.dtype == bool else values.astype(jnp.int16)


def _widened(by_seat: Array) -> Array:
    leading = [(0, 0)] * (by_seat.ndim - 2)
    return jnp.pad(by_seat, [*leading, (0, SEATS - by_seat.shape[-2]), (0, 0)])
