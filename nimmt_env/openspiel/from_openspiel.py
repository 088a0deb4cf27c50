"""OpenSpiel's policies and bots as our agents."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyspiel

from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Phase
from nimmt_env.openspiel.game import Game, a_game, load_game
from nimmt_env.openspiel.retracing import retrace
from nimmt_env.openspiel.states import State
from nimmt_env.play.agent import Agent
from nimmt_env.play.tables import View
from nimmt_env.plumbing import Array, listed


class OpenSpielAgent:
    """It shows its player a state that is true to the View, with the hidden cards made up."""

    def __init__(self, players: Sequence[Any], game: Game | None) -> None:
        self.name, self._players = type(players[0]).__name__, players
        self._game, self._for_any_rules = game, game is None
        self._finished: dict[tuple[int, int], State] = {}  # by table and seat: the earlier rounds

    def check(self, rules: Rules) -> None:
        self._game_for(rules)

    def _game_for(self, rules: Rules) -> Game:
        if not self._game or (self._for_any_rules and rules != self._game.rules):
            self._game = load_game(rules)
        if rules != self._game.rules:
            raise ValueError(f"{self.name} is for {self._game}. Play it under those rules.")
        if len(self._players) not in (1, rules.players):
            raise ValueError(f"Give one for each of {rules.players} players, or one for all.")
        return self._game

    def observe(self, view: View) -> None:
        for entry in range(len(view)):
            own = view[entry]
            if own.phase.item() == Phase.OVER:
                self._finished.pop(_key(own), None)
            else:
                self._finished[_key(own)] = self._retraced(own, np.random.default_rng(0))

    def _retraced(self, own: View, rng: np.random.Generator) -> State:
        state = self._game_for(own.rules).new_initial_state()
        if own.round.item():
            if _key(own) not in self._finished:
                raise ValueError(
                    "An OpenSpiel state holds the whole game, and this agent has not seen the "
                    "earlier rounds. Call its observe(view) as each ends, as a Driver does."
                )
            state = self._finished[_key(own)].clone()
        retrace(state, own, rng)
        return state

    def _question(self, own: View, rng: np.random.Generator) -> tuple[Any, State, int]:
        """The seat's player, a state in which it is to move, and the seat."""
        seat, state = own.seat.item(), self._retraced(own, rng)
        while 0 <= state.current_player() < seat:
            state.apply_action(rng.choice(state.legal_actions()))
        return self._players[seat % len(self._players)], state, seat


class BotAgent(OpenSpielAgent):
    def act(self, view: View, rng: np.random.Generator) -> Array:
        questions = (self._question(view[entry], rng) for entry in range(len(view)))
        return np.array([bot.step(state) for bot, state, _ in questions])


class PolicyAgent(OpenSpielAgent):
    def act(self, view: View, rng: np.random.Generator) -> Array:
        bounds = self.policy(view).cumsum(axis=1)
        return (bounds > rng.random((len(view), 1)) * bounds[:, -1:]).argmax(axis=1)

    def policy(self, view: View) -> Array:
        probs, rng = view.legal.astype(float), np.random.default_rng(0)
        for entry in np.flatnonzero(view.legal.sum(axis=1) > 1).tolist():
            policy, state, seat = self._question(view[entry], rng)
            answer = policy.action_probabilities(state, *[seat] * state.is_simultaneous_node())
            legal = np.flatnonzero(view.legal[entry]).tolist()
            probs[entry, legal] = [answer.get(slot, 0) for slot in legal]
            if not (abs(probs[entry].sum() - 1) < 1e-3 and probs[entry].min() >= 0):
                raise ValueError(
                    f"The policy gave {answer}, which is no distribution over the legal actions "
                    f"{legal}, at {state.information_state_string(seat)!r}."
                )
        return probs


def _key(own: View) -> tuple[int, int]:
    return own.table.item(), own.seat.item()


def to_agent(player: Any, game: Any = None) -> Agent:
    """An OpenSpiel policy or bot, or a list with one for each player, as an agent.

    It plays `game`, or else the policy's own, or else `python_nimmt_turns` under any rules.
    """
    players = listed(player)
    policies = [hasattr(each, "action_probabilities") for each in players]
    if not players or not (all(policies) or all(hasattr(each, "step") for each in players)):
        raise TypeError(
            "Give an OpenSpiel policy, with action_probabilities(state), or a bot, with "
            f"step(state), or a list of one kind by player. Got {player!r}."
        )
    if any(isinstance(each, pyspiel.MCTSBot | pyspiel.ISMCTSBot) for each in players):
        raise TypeError(
            "OpenSpiel's C++ search bots crash the process on any game written in Python. Use "
            "open_spiel.python.algorithms.ismcts or mcts instead."
        )
    if len(players) == 1 and not _plays_every_seat(players[0]):
        raise ValueError(
            f"This {type(players[0]).__name__} plays one seat, and an agent plays any. Give a list "
            "with one for each player."
        )
    game = getattr(players[0], "game", None) if game is None else game
    return (PolicyAgent if all(policies) else BotAgent)(players, game and a_game(game))


def _plays_every_seat(player: Any) -> bool:
    """The bots that C++ makes do not tell their seat, and crash the process in any other."""
    if hasattr(player, "player_ids") and hasattr(player, "game"):
        return len(player.player_ids) == player.game.num_players()
    seat = getattr(player, "player_id", lambda: None)()
    return type(player) is not pyspiel.Bot and seat is None
