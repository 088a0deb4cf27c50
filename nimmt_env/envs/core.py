"""What every env shares: its options, and the parts that they make."""

import os
import warnings
from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any

import numpy as np

from nimmt_env.backends import make_engine, vet
from nimmt_env.encodings.actions import make_actions
from nimmt_env.encodings.observations import encoder
from nimmt_env.encodings.pieces import Encoder, PieceEncoder
from nimmt_env.encodings.rewards import Reward, penalty, reward_function, win
from nimmt_env.engine.core import IllegalActionError
from nimmt_env.engine.rules import Rules
from nimmt_env.envs.action_checker import ActionChecker
from nimmt_env.envs.dealer import Dealer
from nimmt_env.envs.observing import Observations, space_of
from nimmt_env.play.driver import Outcome
from nimmt_env.play.moves import Move
from nimmt_env.play.tables import Tables, View
from nimmt_env.plumbing import Array, one_of, revised, whole
from nimmt_env.records.recording import recording_to

RENDER_MODES = ["ansi", "human", "rgb_array"]
_VIEW_BYTES = 330  # for a table, as measured with greedy opponents


class EnvCore:
    """An engine with the options of one env. Arrays are (tables, seats, ...)."""

    def __init__(
        self,
        tables: int,
        env_options: Sequence[str],
        copies: float | None,
        /,
        *,
        rules: Rules | Mapping[str, Any] | None = None,
        actions: str = "slot",
        observation: str | Encoder = "features",
        reward: str | Reward | None = None,
        illegal: str = "random",
        backend: str = "auto",
        threads: int = 1,
        render_mode: str | None = None,
        record: str | os.PathLike[str] | None = None,
        **fields: Any,
    ) -> None:
        """`env_options` are the env's own keywords, to suggest in place of a misspelt one.

        `copies` is how many times a lone learner's observation is held, for the check of memory.
        It is 0 where nobody gets one, and None where every seat does.
        """
        options = [*env_options, *list(signature(EnvCore).parameters)[3:-1]]
        if isinstance(rules, Mapping):  # as a Gymnasium spec has them in JSON
            rules = revised(Rules, None, rules)
        self.rules = revised(Rules, rules, fields, options)
        self.keywords = (*options, *vars(self.rules))
        self.reward = reward_function(reward, self.rules)
        if render_mode is not None:
            one_of("render_mode", render_mode, RENDER_MODES)
        self.render_mode = render_mode
        vet(self.rules)  # before an encoder asks it anything
        shown = _bytes_shown(self.rules, observation, actions, copies)
        self.engine = make_engine(self.rules, tables, backend, threads, shown)
        self.size, self.tables = self.engine.size, Tables(self.engine)
        self.dealer = Dealer(self.engine)
        self.checker = ActionChecker(self.dealer, actions, illegal)
        self.observations = Observations(self.engine, observation)
        by_scores = self.reward is win or self.rules.target is not None
        if by_scores and not getattr(self.observations.encoder, "sees_scores", True):
            warnings.warn(
                f"{type(self.observations.encoder).__name__} does not show the scores, so a model "
                "on it cannot learn to play for a target or a win. Use observation='entities', "
                "or policy='entity' in nimmt-train.",
                stacklevel=4,
            )
        if record is not None:
            self.engine.observer = recording_to(record)

    def play(self, actions: Array) -> tuple[Array, Array, Array | None]:
        """Step every seat. Returns the bullheads, where the game ended, and any illegal seats."""
        if not self.checker.by_card:
            try:
                scored, finished = self.engine.step(actions)
                return scored, finished, None
            except IllegalActionError:
                pass  # nothing has changed; find out what was wrong
        slots, illegal = self.checker.legalise(actions)
        return *self.engine.step(slots), illegal

    def rewards(self, scored: Array, finished: Array) -> Array:
        if self.reward is penalty:  # the default needs no more than this
            return 0 - scored[:, : self.rules.players]
        outcome = Outcome(self.rules, scored, self.engine.state.scores.T.copy("K"), finished)
        rewards = np.array(self.reward(outcome), np.float32, order="C")
        if rewards.shape != (shape := (self.size, self.rules.players)):
            raise ValueError(
                f"The reward function must return shape {shape}, one value per table and "
                f"player, but returned {rewards.shape}."
            )
        return rewards

    def random_actions(self, rng: np.random.Generator) -> Array:
        self.dealer.require_reset()
        slots, checker = self.tables.random_actions(rng), self.checker
        return checker.actions.from_slots(slots, checker.hands()) if checker.by_card else slots

    def view(self, seat: Any) -> View:
        self.dealer.require_reset()
        return self.tables.view(seat)

    def decode_action(self, action: int, seat: int, table: int) -> Move:
        self.dealer.require_reset()
        seat = whole("seat", seat, 0, self.rules.players - 1)
        table = whole("table", table, 0, self.size - 1)
        return self.checker.actions.decode(action, self.checker.hands()[table, seat])

    def render(self, seat: int | None = None, table: int = 0) -> Any:
        """One table, with the hand of `seat`, or with every hand."""
        self.dealer.require_reset()
        if self.render_mode is None:
            return warnings.warn(
                "render() does nothing without a render mode. "
                "Make the env with render_mode='ansi', 'human' or 'rgb_array'.",
                stacklevel=3,
            )
        drawing = self.tables.draw(table, seat)
        if self.render_mode == "human":
            from rich.console import Console

            return Console().print(drawing.text(), soft_wrap=True)
        return str(drawing) if self.render_mode == "ansi" else np.array(drawing.picture())

    def png(self, seat: int | None = None) -> bytes | None:
        """The first table for a notebook, once there is something to show."""
        return self.tables.draw(0, seat)._repr_png_() if self.dealer.seeding.begun else None


def _bytes_shown(rules: Rules, shown: str | Encoder, actions: str, copies: float | None) -> int:
    """What a step hands out for one table: observations, masks by card, and opponents' Views."""
    observed = space_of(encoder(shown), rules).low.nbytes
    masks = 2 * make_actions(actions, rules).size * rules.players * (actions == "card")
    views = _VIEW_BYTES * (rules.players - 1) if copies else 0
    return int(observed * (rules.players if copies is None else copies)) + masks + views


class EnvMixin:
    """What every form of env offers. `np_random` is as Gymnasium and PettingZoo have it."""

    _core: EnvCore

    @property
    def np_random(self) -> np.random.Generator:
        """Draws from it change no deal. Assign a generator to seed the games to come."""
        return self._core.dealer.seeding.rng

    @np_random.setter
    def np_random(self, rng: np.random.Generator) -> None:
        self._core.dealer.seeding.assign([rng])

    @property
    def np_random_seed(self) -> Any:
        """The seed with which `reset` replays the games, or -1 if there is none."""
        return self._core.dealer.seeding.seed

    def decode_observation(self, observation: Any) -> dict[str, Array]:
        """The named pieces of an observation, or of any array of them, in cards and counts."""
        if not isinstance(encoder := self._core.observations.encoder, PieceEncoder):
            raise TypeError("Only a named observation, or a PieceEncoder's, can be decoded.")
        if isinstance(observation, Mapping):
            observation = observation["observation"]
        return encoder.decode(observation, self._core.rules)

    def _repr_png_(self) -> bytes | None:
        return self._core.png()
