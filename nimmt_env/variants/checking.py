"""`check_variant`: trying a rule by random play."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from nimmt_env.backends import engine_for
from nimmt_env.encodings.observations import encoder
from nimmt_env.engine import board
from nimmt_env.engine.branchless import assign, highest, indices, only, pick
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase, State
from nimmt_env.engine.variants import game_of
from nimmt_env.play.counting import by_number, flat, shown
from nimmt_env.play.events import Event
from nimmt_env.play.playouts import playouts
from nimmt_env.play.tables import Tables, View
from nimmt_env.plumbing import Array, flag, revised, whole
from nimmt_env.tracing import leaves

_NARRATED = 64  # games whose events are checked


def check_variant(variant: Any, games: int = 500, *, jax: bool = True, **fields: Any) -> str:
    """Play a rule at random, and raise ValueError at the first fault. Returns what was checked.

    `fields` are other Rules. Unless they name `players`, it tries four, the fewest and the most.
    JAX, if it is installed, is tried at the first of these.
    """
    games, jax = whole("games", games, 1, 100_000), flag("jax", jax) and bool(find_spec("jax"))
    rules = revised(Rules, None, {"variant": variant, **fields}, ["games", "jax"])
    sizes = game_of(rules).setup.table_sizes
    most = min(sizes[-1], (rules.cards - rules.rows) // rules.hand_size)
    sizes_tried = dict.fromkeys([rules.players, *([] if "players" in fields else (sizes[0], most))])
    for players in sizes_tried:
        for check in (_cards, _secrets, _outlook, _compiled):
            check(replace(rules, players=players), games)
    if jax:
        _jax(rules, min(games, 64))
    backends = ["numpy", Tables.deal(1, rules=rules).backend, *["JAX"] * jax]
    return (
        f"{rules.variant} passed {games:,} games at each table of "
        f"{', '.join(map(str, sorted(sizes_tried)))}, on {', '.join(dict.fromkeys(backends))}."
    )


def _fail(rules: Rules, fault: str) -> ValueError:
    return ValueError(f"In {rules.variant} with {rules.players} players, {fault}.")


def _steps(rules: Rules, games: int) -> Iterator[tuple[Tables, Array]]:
    """The first round of some games on numpy, with random actions for the caller to apply."""
    tables, rng = Tables.deal(games, 1, rules=rules, backend="numpy"), np.random.default_rng(1)
    while len(tables := tables[~tables.done & (tables.round == 0)]):
        yield tables, tables.random_actions(rng)


def _in_play(state: State) -> Array:
    unplaced = only(state.order >= state.cursor, state.revealed)
    return np.concatenate([flat(state.hands), flat(state.rows), unplaced])


def _cards(rules: Rules, games: int) -> None:
    for tables, actions in _steps(rules, games):
        state, dealt = tables._state, tables.phase != Phase.DRAFT
        before = by_number(state, _in_play(state))
        tables.step(actions)
        now, same_round = by_number(state, cards := _in_play(state)), state.round == 0
        if (now.sum(axis=0) != (cards > 0).sum(axis=0)).any():
            raise _fail(rules, "a card lies in two places")
        if (now & ~before)[:, same_round & dealt].any():
            raise _fail(rules, "a card turns up that was not dealt, or was taken")
        if (before & ~now)[:, same_round & ~state.cleared.any(axis=0)].any():
            raise _fail(rules, "a card is lost in a step in which no row is taken")
        board.recount(counted := state.take())
        for name in ("ends", "lengths", "heads"):
            if not np.array_equal(getattr(state, name), getattr(counted, name)):
                raise _fail(rules, f"state.{name} does not match the cards in the rows")


def _told(view: View) -> Array:
    """(N, any): what a View's observation and fields tell."""
    fields = view.legal, view.history, view.extras, view.outlook, view.known_hands, view.revealed
    parts = encoder("features").numbers(view), *leaves(fields)
    return np.concatenate([each.reshape(len(view), -1) for each in parts], axis=1)


def _secrets(rules: Rules, games: int) -> None:
    """Seat 0 is told the same if seat 1's last card is another, until that is played or shown."""
    if rules.players < 2:
        return
    for tables, actions in _steps(rules, games):
        twins, opening = (
            _with_another_card(tables),
            (tables.turn == 0) & (tables.phase == Phase.PLAY),
        )
        if opening.all():  # a rule may note something as the round opens
            opened = tables.copy(), twins.copy()
            for each in opened:
                each._engine.game.open_round(each._state)
            _require_alike(*opened)
        alike = (twins.legal == tables.legal).all(axis=(1, 2))
        twins.step(actions, ~alike)
        tables.step(actions)
        _require_alike(tables[alike], twins[alike])


def _with_another_card(tables: Tables) -> Tables:
    """Seat 1 has the highest card that is nowhere else, in place of its own highest."""
    state = (twins := tables.copy())._state
    met = by_number(state, np.concatenate([_in_play(state), shown(state)]))[: state.rules.deck + 1]
    spare, hand = pick(~met, indices(len(met))), state.hands[1]
    hidden = highest(hand) & ~state.variant.exposed(state)[1] & (state.phase != Phase.DRAFT)
    assign(hand, hidden & (spare > hand), spare)
    return twins


def _require_alike(tables: Tables, twins: Tables) -> None:
    ours, theirs = tables._state, twins._state
    differ = ours.hands[1] != theirs.hands[1]
    hidden = (differ & ~ours.variant.exposed(ours)[1]).any(axis=0) & (ours.round == 0)
    hidden &= (ours.played == theirs.played).all(axis=(0, 1))
    if hidden.any() and (_told(tables.view(0, hidden)) != _told(twins.view(0, hidden))).any():
        raise _fail(ours.rules, "a View tells something of a card in another seat's hand")


def _outlook(rules: Rules, games: int) -> None:
    """A turn's first card does what the outlook said, and the events add up to the scores."""
    rng, said = np.random.default_rng(0), dict[int, list[Any]]()
    for tables, actions in _steps(rules, min(games, _NARRATED)):
        views = [tables.view(seat) for seat in range(rules.players)]
        for seat, view in enumerate(views):
            actions[:, seat] = view.routine_actions(actions[:, seat], rng)
        for table in np.flatnonzero(tables.phase == Phase.PLAY):
            said[tables.numbers[table]] = [
                [field[table, action] for field in (of.row, of.too_low, of.cost)]
                if action < rules.hand_size
                else None
                for of, action in zip((view.outlook for view in views), actions[table], strict=True)
            ]
        events: list[Event] = []
        scored = tables.step(actions, watch=events.append)
        for event in events:
            scored[event.table, event.taker or 0] -= event.bullheads
            if event.row is not None and (by_seat := said.pop(tables.numbers[event.table], None)):
                expected = [*by_seat, None][event.seat or 0]
                if expected not in (None, found := [event.row, event.too_low, event.bullheads]):
                    told = [each.item() for each in expected]
                    raise _fail(
                        rules, f"the outlook's row, too_low and cost were {told}, and then {found}"
                    )
        if scored.any() and not rules.cooperative:
            raise _fail(rules, "the bullheads in a step's events are not those that it scores")


def _compiled(rules: Rules, games: int) -> None:
    for number, (tables, actions) in enumerate(_steps(rules, games)):
        compiled = Tables(engine_for(tables._state.take()))
        compiled._engine.keys = tables._engine.keys
        found = []
        for each in (tables, compiled):
            each.step(actions)
            found.append([each._state.take().data, each.legal, _told(view := each.view(0))])
            if number == 1:
                found[-1].append(
                    playouts(view[:4], np.random.default_rng(0), 2, backend=each.backend)
                )
        if not all(map(np.array_equal, *found)):
            raise _fail(rules, "compiled code plays another game than numpy")


def _jax(rules: Rules, games: int) -> None:
    import jax

    from nimmt_env.jax import make

    env, rng = make(rules=rules), np.random.default_rng(1)
    tables = Tables.deal(games, 1, rules=rules, backend="numpy")
    states, step = env.from_tables(tables), jax.jit(jax.vmap(env.step))
    observe = jax.jit(lambda states: env.observe(env.view(states, 0)))
    while not (tables.done | (tables.round > 0)).all():
        states = step(states, actions := tables.random_actions(rng))
        tables.step(actions)
        seen = encoder("features").encode(tables.view(0))
        same = np.array_equal(env.to_tables(states)._state.take().data, tables._state.data)
        if not (same and np.array_equal(observe(states), seen)):
            raise _fail(rules, "JAX plays another game than numpy")
