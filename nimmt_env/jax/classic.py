"""The base rules of 6 nimmt!, in JAX. `tactics` differs only in its `Rules.deck`.

Arrays have the table axis last, and a `row` is a mask over the rows. Nothing branches on a value:
each part of a turn is worked out at every table, and kept at those where it is due.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nimmt_env.engine.cards import BULLHEADS
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import PLACING, Phase
from nimmt_env.jax import chance
from nimmt_env.jax.board import (
    Board,
    append,
    clear,
    in_order,
    indices,
    note,
    number_of,
    pick,
    pull,
    total,
)
from nimmt_env.jax.devices import look_up
from nimmt_env.jax.state import State, tree_where


def deal(state: State) -> State:
    """Everyone gets a hand, and one more card opens each row."""
    rules = state.rules
    key = chance.derive(chance.derive((state.key[0], state.key[1]), state.game), state.round)
    cards = chance.draw(rules.deck, rules.players * rules.hand_size + rules.rows, key)
    rows = cards[-rules.rows :, None] * (indices(rules.row_size) == 0)
    return open_round(state, cards[: -rules.rows].reshape(state.hands.shape), rows)


def open_round(state: State, hands: Array, rows: Array) -> State:
    return state.replace(
        hands=in_order(hands),
        board=Board.of(rows),
        past=jax.tree.map(jnp.zeros_like, state.past)._replace(opening=rows),
        turn=total(hands[0] == 0),
        phase=jnp.full_like(state.phase, Phase.PLAY),
    )


def deciding(state: State) -> Array:
    """Everyone chooses a card. Only the lowest of them can be too low, and need a row."""
    lowest = state.revealed == state.revealed.min(axis=0)
    return (state.phase == Phase.PLAY) | ((state.phase == Phase.ROW) & lowest)


def reveal(state: State, slots: Array) -> State:
    """All cards are revealed together. If one is too low, its owner is asked for a row."""
    cards, hands = pull(state.hands, slots)
    _, ends, lengths, heads = state.board
    past = note(state.past, state.turn, played=cards, ends=ends, lengths=lengths, heads=heads)
    too_low = ~destination(ends, cards.min(axis=0)).any(axis=0)
    phase = jnp.where(too_low & (state.rules.row_choice == "agent"), jnp.int8(Phase.ROW), PLACING)
    after = state.replace(hands=hands, revealed=cards, past=past, phase=phase)
    return tree_where(state.phase == Phase.PLAY, after, state)


def end_turn(state: State, chosen: Array) -> State:
    """A too-low card takes the row that its owner has chosen. Empty hands end the round."""
    forced = jnp.where(state.phase == Phase.ROW, chosen, cheapest(state.board.heads))
    board, paid, took = place(state.rules, state.board, state.revealed, forced)
    after = state.replace(
        board=board,
        scores=state.scores + paid,
        revealed=jnp.zeros_like(state.revealed),
        past=note(state.past, state.turn, paid=paid, took=took),
        turn=state.turn + 1,
    )
    closing = jnp.where(game_over(after), jnp.int8(Phase.OVER), Phase.ROUND_OVER)
    phase = jnp.where(after.turn < state.rules.hand_size, Phase.PLAY, closing)
    return tree_where(state.revealed[0] > 0, after.replace(phase=phase), state)


def place(rules: Rules, board: Board, cards: Array, forced: Array) -> tuple[Board, Array, Array]:
    """Place the cards, lowest first. Returns by seat the bullheads taken, and that row from 1."""

    def one(board: Board, card: Array) -> tuple[Board, tuple[Array, Array]]:
        row = destination(board.ends, card)
        too_low = ~row.any(axis=0)
        row |= too_low & forced
        taken = row & (too_low | (room(rules, board.lengths) == 0))
        return append(clear(board, taken), row, card), (pick(taken, board.heads), number_of(taken))

    board, in_turn = jax.lax.scan(one, board, queue := in_order(cards))
    paid, took = (pick(cards[:, None] == queue, each) for each in in_turn)
    return board, paid, took


def destination(ends: Array, card: Array) -> Array:
    """A card goes to the row whose last card is the closest below it. Card 0 goes nowhere."""
    accepts = ends < card[..., None, :]
    return accepts & (ends == (ends * accepts).max(axis=-2, keepdims=True))


def room(rules: Rules, lengths: Array) -> Array:
    """How many more cards a row holds. Whoever adds another takes it, and opens it anew."""
    return rules.row_size - lengths


def cheapest(heads: Array) -> Array:
    """The first row with the fewest bullheads."""
    ranks = heads.astype(jnp.int16) * heads.shape[-2] + indices(heads.shape[-2])
    return ranks == ranks.min(axis=-2, keepdims=True)


def game_over(state: State) -> Array:
    """At the end of a round: was it the last, or has someone reached the target?"""
    rules, over = state.rules, state.round + 1 == (state.rules.last_round or 0)
    return over | (state.scores.max(axis=0) >= rules.target) if rules.target else over


def deal_next(state: State) -> State:
    """After a round, the next one: of the next game, if this one is over."""
    over = state.phase == Phase.OVER
    counters = {"game": state.game + over, "round": (state.round + 1) * ~over}
    return deal(state.replace(scores=state.scores * ~over, **counters))


def margins(bullheads: Array) -> Array:
    """Each player's bullheads minus the others' mean. XLA's own division is off in the last bit."""
    means = np.arange(int(BULLHEADS.sum()) + 1, dtype=np.float32) / (len(bullheads) - 1)
    return bullheads - look_up(means, bullheads.sum(axis=0) - bullheads)


def win_shares(scores: Array) -> Array:
    """The fewest bullheads win, and equal scores share the win."""
    winners = scores == scores.min(axis=0)
    shares = 1 / np.arange(1, len(scores) + 1, dtype=np.float32)
    return winners * look_up(shares, total(winners) - 1)
