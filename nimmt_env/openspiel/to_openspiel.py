"""Our agents as OpenSpiel's policies and bots."""

import warnings
from typing import Any

import pyspiel
from open_spiel.python.policy import Policy

from nimmt_env.openspiel.game import Game, a_game
from nimmt_env.openspiel.observer import information_state
from nimmt_env.openspiel.policy_queries import SAMPLES, PolicyQueries
from nimmt_env.openspiel.snapshots import Snapshot
from nimmt_env.openspiel.states import State
from nimmt_env.play.loading import AgentSpec
from nimmt_env.plumbing import whole

_KEPT = 2**20  # information states, whose answers a policy remembers


def warn_of_estimates(queries: PolicyQueries) -> None:
    warnings.warn(
        f"Agent {queries.entrant.name!r} plays by chance and has no policy(view), so its "
        f"probabilities are estimated from {queries.samples:,} moves at each information state.",
        stacklevel=3,
    )


def _waiting(state: State, seat: int) -> int | None:
    """The one legal action of a seat that has no decision at a simultaneous node."""
    snapshot = state.node.snapshot
    waits = snapshot and state.is_simultaneous_node() and seat not in snapshot.deciders
    return snapshot.legal[seat][0] if snapshot and waits else None


def _seat(state: State, player: int | None) -> int:
    if not isinstance(state, State):
        raise TypeError("Give a state of python_nimmt or python_nimmt_turns, with no wrapper.")
    if player is None and state.current_player() < 0:
        raise ValueError("No single player is to move in this state. Say which one is meant.")
    seat = state.current_player() if player is None else player
    return whole("player", seat, 0, state.num_players() - 1)


class AgentPolicy(Policy):
    def __init__(self, game: Game, queries: PolicyQueries) -> None:
        super().__init__(game, list(range(game.num_players())))
        self._queries, self.close = queries, queries.lineup.close
        self._known: dict[str, dict[int, float]] = {}

    def action_probabilities(self, state: State, player_id: int | None = None) -> dict[int, float]:
        seat, queries = _seat(state, player_id), self._queries
        if (wait := _waiting(state, seat)) is not None:
            return {wait: 1.0}
        path = queries.path(state.node, seat)
        if (key := information_state(state.node, seat)) not in self._known:
            if len(self._known) >= _KEPT:
                self._known.clear()
            warned, probs = queries.estimating, queries.probs([path])[0].tolist()
            if queries.estimating and not warned:
                warn_of_estimates(queries)
            self._known[key] = {slot: probs[slot] for slot in path[1][-1].legal[seat]}
        return self._known[key].copy()


class AgentBot(pyspiel.Bot):
    def __init__(self, queries: PolicyQueries, player: int | None) -> None:
        pyspiel.Bot.__init__(self)
        self._queries, self._player, self.close = queries, player, queries.lineup.close
        self._shown: tuple[int, list[Snapshot]] = -1, []

    def player_id(self) -> int | None:
        return self._player

    def restart(self) -> None:
        self._shown = -1, []

    def restart_at(self, state: State) -> None:
        self.restart()

    def step(self, state: State) -> int:
        seat = _seat(state, self._player)
        if (wait := _waiting(state, seat)) is not None:
            return wait
        path, (before, shown) = self._queries.path(state.node, seat), self._shown
        goes_on = seat == before and path[1][:-1][: len(shown)] == shown
        self._shown = path
        return self._queries.move(path, len(shown) * goes_on)


def to_policy(agent: AgentSpec, game: Any, *, samples: int = SAMPLES, seed: int = 0) -> Policy:
    """An agent as an OpenSpiel policy for every player of `game`.

    If it is stochastic and has no `policy`, its probabilities are estimated from `samples` moves.
    """
    return AgentPolicy(game, PolicyQueries(agent, a_game(game).rules, samples, seed))


def to_bot(
    agent: AgentSpec, game: Any, player: int | None = None, *, seed: int | None = None
) -> pyspiel.Bot:
    """An agent as an OpenSpiel bot for `player`, or for whoever is to move."""
    if player is not None:
        player = whole("player", player, 0, a_game(game).num_players() - 1)
    elif a_game(game).simultaneous:
        raise ValueError("In python_nimmt all move at once, so a bot needs its player: give one.")
    return AgentBot(PolicyQueries(agent, game.rules, 1, seed), player)
