"""What a seat may know at each table. Hidden cards are filtered here, and nowhere else."""

from functools import reduce
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nimmt_env.engine.state import Phase
from nimmt_env.jax import classic
from nimmt_env.jax.batching import tables_first
from nimmt_env.jax.board import indices, number_of, pick, total
from nimmt_env.jax.checks import integers, up_to
from nimmt_env.jax.devices import per_table
from nimmt_env.jax.state import State
from nimmt_env.play.knowledge import History
from nimmt_env.play.outlooks import Landing, Outlook, RowOutlook
from nimmt_env.plumbing import whole

_WORDS = np.arange(0, 128, 32, dtype=np.int32)[:, None]  # a set of cards is four words of 32 bits

for _facts in (History, Landing, Outlook, RowOutlook):
    jax.tree_util.register_dataclass(_facts)


def _public(values: Any) -> Any:
    return tables_first(values).astype(bool if values.dtype == bool else jnp.int32)


class _Field:
    """Made from the View's own arrays, which have the table axis last, each time it is read."""

    def __init__(self, read: Any) -> None:
        self._read = read

    def __get__(self, view: "View", owner: type | None = None) -> Any:
        return self if view is None else _public(self._read(view))


@jax.tree_util.register_pytree_node_class
class View:
    """The numpy View's names and shapes, as JAX arrays. Its `rng` arguments are JAX keys.

    Get one from `env.view` or in a rollout, not by construction.
    """

    def __init__(self, state: State, seats: Array) -> None:
        self.rules, players = state.rules, indices(state.rules.players)
        self._seats = per_table(seats.astype(jnp.int8), state.turn)
        self._hand = pick(players == self._seats, state.hands.swapaxes(0, 1))
        self._deciding = (classic.deciding(state) & (players == self._seats)).any(axis=0)
        self._state = state.replace(hands=None, key=None, final=None)

    def tree_flatten(self) -> tuple[tuple[Any, ...], None]:
        """So that a jitted policy can take a View."""
        return (self._seats, self._hand, self._deciding, self._state), None

    @classmethod
    def tree_unflatten(cls, _: None, parts: tuple[Any, ...]) -> Self:
        view = object.__new__(cls)
        view._seats, view._hand, view._deciding, view._state = parts
        view.rules = view._state.rules
        return view

    def __len__(self) -> int:
        return len(self._seats)

    seat = _Field(lambda view: view._seats)
    table = _Field(lambda view: per_table(jnp.arange(len(view)), view._seats))
    game = _Field(lambda view: view._state.game)
    round = _Field(lambda view: view._state.round)
    turn = _Field(lambda view: view._state.turn)
    phase = _Field(lambda view: view._state.phase)
    deciding = _Field(lambda view: view._deciding)
    hand = _Field(lambda view: view._hand)
    rows = _Field(lambda view: view._state.board.rows)
    row_ends = _Field(lambda view: view._state.board.ends)
    row_lengths = _Field(lambda view: view._state.board.lengths)
    row_bullheads = _Field(lambda view: view._state.board.heads)
    cheapest_row = _Field(lambda view: number_of(classic.cheapest(view._state.board.heads)) - 1)
    scores = _Field(lambda view: view._rotated(view._state.scores))
    revealed = _Field(lambda view: view._rotated(view._state.revealed))
    queue = _Field(lambda view: view._queue())
    legal = _Field(lambda view: view._legal())
    unseen_count = _Field(lambda view: _size(view._unseen()))
    seen = _Field(lambda view: view._flags(view._seen()))
    unseen = _Field(lambda view: view._flags(view._unseen()))

    @property
    def history(self) -> History:
        past = self._state.past
        took = self._rotated(past.took)[:, :, None] == indices(self.rules.rows) + 1
        by_seat = self._rotated(past.played), self._rotated(past.paid), took
        return History(*map(_public, (past.opening, *by_seat, past.ends, past.lengths, past.heads)))

    @property
    def extras(self) -> dict[str, Array]:
        """The games that JAX plays add nothing."""
        return {}

    @property
    def outlook(self) -> Outlook:
        return Outlook(*map(_public, vars(self._outlook(self._hand)).values()))

    @property
    def row_outlook(self) -> RowOutlook:
        return RowOutlook(*map(_public, vars(self._row_outlook()).values()))

    @property
    def greedy_slot(self) -> Array:
        outlook, slots = self._outlook(self._hand), indices(self.rules.hand_size)
        keys = outlook.cost.astype(jnp.int32) << 16 | outlook.gap.astype(jnp.int32) << 8 | slots
        best = jnp.where(self._hand > 0, keys, 1 << 30).min(axis=0) & 255
        return best * (self.phase == Phase.PLAY)

    def landing(self, cards: Any, turn: int | None = None) -> Landing:
        if turn is not None:
            turn = whole("turn", turn, 0, self.rules.hand_size - 1)
        return Landing(*map(_public, vars(self._landing(self._cards(cards), turn)).values()))

    def unseen_below(self, cards: Any) -> Array:
        return _public(self._unseen_below(self._cards(cards)))

    def random_actions(self, rng: Array) -> Array:
        playing, size = self.phase == Phase.PLAY, self.rules.hand_size
        options = jnp.where(playing, size - self.turn, self.rules.rows)
        drawn = (jax.random.uniform(rng, (len(self),), jnp.float32) * options).astype(jnp.int32)
        return self._or_wait(jnp.minimum(drawn, options - 1) + size * ~playing)

    def routine_actions(self, slots: Any, rng: Array) -> Array:
        row = self.rules.actions["row"].start + self.cheapest_row
        slots = per_table(integers("Slots", slots), row)
        return self._or_wait(jnp.where(self.phase == Phase.PLAY, slots, row))

    def _or_wait(self, actions: Array) -> Array:
        return jnp.where(self._deciding, actions, self.rules.actions["wait"][0]).astype(jnp.int32)

    def _cards(self, given: Any) -> Array:
        cards = up_to(self.rules.cards, "card", given)
        if cards.ndim != 2 or len(cards) != len(self):
            raise ValueError(
                f"Give ({len(self)}, k) cards: some for each entry, not {cards.shape}."
            )
        return cards.T

    # From here on, the table axis is last.

    def _rotated(self, by_seat: Array) -> Array:
        """Own seat first, down axis -2."""
        players = indices(self.rules.players)
        ahead = players[:, None] + self._seats
        sources = (ahead == players) | (ahead == players + self.rules.players)
        return pick(sources, by_seat[..., None, :, :])

    def _choosing(self) -> Array:
        return self._deciding & (self._state.phase == Phase.ROW)

    def _legal(self) -> Array:
        cards = (self._hand > 0) & (self._state.phase == Phase.PLAY)
        return jnp.vstack([cards, *[self._choosing()] * self.rules.rows, ~self._deciding])

    def _queue(self) -> Array:
        cards = self._state.revealed
        return self._rotated(total(cards <= cards[:, None]) * (cards > 0))

    def _flags(self, cards: Array) -> Array:
        bits = cards[:, None] >> indices(32).astype(jnp.uint32) & 1
        return bits.reshape(128, len(self))[: self.rules.cards + 1] > 0

    def _seen(self) -> Array:
        return _set_of(self._state.past.opening) | _set_of(self._state.past.played)

    def _unseen(self) -> Array:
        first, beyond = _below(jnp.array([[1], [self.rules.deck + 1]]))
        return (beyond ^ first) & ~(self._seen() | _set_of(self._hand[:, None]))

    def _unseen_below(self, cards: Array) -> Array:
        return _size(self._unseen() & _below(cards))

    def _landing(self, cards: Any, turn: Any = None) -> Landing:
        past, (_, ends, lengths, heads) = self._state.past, self._state.board
        if turn is not None:
            cards = cards * (past.played[turn, 0] > 0)
            ends, lengths, heads = past.ends[turn], past.lengths[turn], past.heads[turn]
        row = classic.destination(ends, cards)
        too_low = (cards > 0) & ~row.any(axis=-2)
        row |= too_low[..., None, :] & classic.cheapest(heads)
        room = pick(row, classic.room(self.rules, lengths))
        cost = pick(row, heads) * (too_low | (room == 0))
        facts: Any = number_of(row) - 1, too_low, cost, room, pick(row, ends)
        return Landing(*facts)

    def _outlook(self, cards: Array) -> Outlook:
        lands, (_, ends, lengths, heads) = self._landing(cards), self._state.board
        row, below = lands.row[:, None] == indices(self.rules.rows), self._unseen_below(cards)
        gap = (below - pick(row, self._unseen_below(ends))) * ~lands.too_low
        about_row = pick(row, lengths), pick(row, heads), lands.room
        facts: Any = lands.row, lands.too_low, lands.cost, *about_row, gap, below
        return Outlook(*facts)

    def _row_outlook(self) -> RowOutlook:
        state, rows = self._state, jnp.eye(self.rules.rows, dtype=bool)[..., None]
        trial = jax.vmap(lambda row: classic.place(self.rules, state.board, state.revealed, row))
        (_, *after), paid, _ = trial(rows)
        facts: Any = (each * self._choosing() for each in (self._rotated(paid), *after))
        return RowOutlook(*facts)


def _below(cards: Array) -> Array:
    """(..., words, N): for each card, the set of all lower numbers."""
    places = cards.astype(jnp.int32)[..., None, :] - _WORDS
    part = (jnp.uint32(1) << places.clip(0, 31).astype(jnp.uint32)) - 1
    return jnp.where(places > 31, np.uint32(2**32 - 1), part)


def _set_of(cards: Array) -> Array:
    """(words, N): the set of (any, few, N) cards. One reduction over both axes is far slower."""
    cards = cards.astype(jnp.int32).swapaxes(0, 1)
    bits = (cards > 0).astype(jnp.uint32) << (cards & 31).astype(jnp.uint32)
    parts = (pick(line & 96 == _WORDS[..., None], bits[n]) for n, line in enumerate(cards))
    return reduce(jnp.bitwise_or, parts)


def _size(sets: Array) -> Array:
    return jax.lax.population_count(sets).sum(axis=-2, dtype=jnp.int32).astype(jnp.int8)
