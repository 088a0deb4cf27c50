"""What every env shares: its options, seeding, encodings, and the handling of illegal actions."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from nimmt_env.backends import make_engine
from nimmt_env.encodings.actions import Move, make_actions
from nimmt_env.encodings.observations import ENCODERS, Encoder, Pieces, make_encoder
from nimmt_env.encodings.rewards import Outcome, Reward, make_reward, penalty
from nimmt_env.engine import chance
from nimmt_env.engine.branchless import Array
from nimmt_env.engine.core import IllegalActionError
from nimmt_env.engine.position import position_keys
from nimmt_env.engine.rules import Rules, make_rules
from nimmt_env.engine.state import State
from nimmt_env.play.tables import random_slots, view_of
from nimmt_env.play.view import View
from nimmt_env.plumbing.checks import one_of, unknown, whole
from nimmt_env.records import recording_to
from nimmt_env.render import png, render

RENDER_MODES = ["ansi", "human", "rgb_array"]
_ENCODED_AT_ONCE, _FEW = 16_384, 256  # observations
Seed = int | Sequence[int] | None


def listed(seed: Seed) -> Sequence[int | None]:
    return seed if isinstance(seed, Sequence) else [seed]


class Host:
    """An engine with the options of one env. Arrays are (tables, seats, ...)."""

    def __init__(
        self,
        tables: int,
        env_options: Sequence[str],
        /,
        *,
        rules: Rules | None = None,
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
        """`env_options` are the env's own keywords, to suggest in place of a misspelt one."""
        options = [*env_options, *list(signature(Host).parameters)[2:-1]]
        self.rules = make_rules(rules, fields, options)
        self.actions = make_actions(actions, self.rules)
        self.encoder = make_encoder(observation)
        self.reward = make_reward(reward, self.rules)
        self.illegal = one_of("illegal option", illegal, ("random", "raise"))
        if render_mode is not None:
            one_of("render_mode", render_mode, RENDER_MODES)
        self.render_mode = render_mode
        self.engine = make_engine(self.rules, tables, backend, threads)
        self.size = self.engine.size
        self.observation_space = self.encoder.space(self.rules)
        if not isinstance(self.observation_space, Box):
            raise TypeError(f"space(rules) must return a Box, but got {self.observation_space!r}.")
        if record is not None:
            self.engine.observer = recording_to(record)
        self._by_card = actions == "card"
        self._pieces = ENCODERS[observation] if isinstance(observation, str) else None
        self._compiled = None
        if self.engine.backend == "numba" and self.encoder is ENCODERS["features"]:
            from nimmt_env.backends.observations import CompiledFeatures

            self._compiled = CompiledFeatures(self.engine)
        self._substitutions = np.zeros(self.size, np.int64)
        self._started = self._warned = self.seeded = False

    def reset(
        self, seed: Seed, options: Mapping[str, Any] | None, tables: Array | None = None
    ) -> None:
        """Begin new games at the masked `tables`, or at all. The others are left as they are."""
        start = self._start(options)
        if tables is not None:
            self.require_reset()
        if seed is not None or not self.seeded:
            self._seed(seed, tables)
        self.engine.new_game(tables, start)
        self._started = True

    def _seed(self, seed: Seed, tables: Array | None) -> None:
        """In a list of seeds, None lets a seeded table go on to its next game."""
        engine = self.engine
        keys, games = engine.keys, engine.state.game.copy()
        engine.seed(seed)
        given = [each is not None for each in listed(seed)]
        kept: Any = False if tables is None else ~tables
        if self.seeded:
            kept = kept | ~np.array(given)
        np.copyto(engine.keys, keys, where=kept)
        np.copyto(engine.state.game, games, where=kept)
        self._substitutions *= kept
        self.seeded |= any(given)

    def restart(self, tables: Array) -> None:
        """Autoreset. As in `reset`, an unseeded env draws entropy, so that its copies part ways."""
        if not self.seeded:
            self.engine.keys ^= tables * np.uint64(chance.seed_key(None, "deals"))
        self.engine.new_game(tables)

    def _start(self, options: Mapping[str, Any] | None) -> State | None:
        if options is None:
            return None
        if not isinstance(options, Mapping):
            raise TypeError(f"options must be a dict with rows and hands, but got {options!r}.")
        keys = position_keys(self.rules)
        for key in options:
            if key not in keys:
                warnings.warn(unknown("reset option", key, keys) + " Ignored.", stacklevel=4)
        given = {key: options[key] for key in keys if key in options}
        return self.engine.parse(given) if given else None

    def require_reset(self) -> None:
        if not self._started:
            raise RuntimeError("No cards have been dealt yet: call reset() first.")

    def play(self, actions: Array) -> tuple[Array, Array, Array]:
        """Step every seat. Returns the rewards, where the game ended, and who was illegal."""
        self.require_reset()
        if not self._by_card:
            try:
                return *self.apply(actions), np.zeros(actions.shape, bool)
            except IllegalActionError:
                pass  # nothing has changed; find out what was wrong
        slots, illegal = self.legalise(actions)
        return *self.apply(slots), illegal

    def apply(self, slots: Array, idle: Array | None = None) -> tuple[Array, Array]:
        scored, finished = self.engine.step(slots, idle)
        if self.reward is penalty:  # the default needs no more than this
            return 0 - scored[:, : self.rules.players], finished
        outcome = Outcome(self.rules, scored, self.engine.state.scores.T.copy("K"), finished)
        rewards = np.array(self.reward(outcome), np.float32, order="C")
        if rewards.shape != slots.shape:
            raise ValueError(
                f"The reward function must return shape {slots.shape}, one value per table and "
                f"player, but returned {rewards.shape}."
            )
        return rewards, finished

    def legalise(self, actions: Array, idle: Array | None = None) -> tuple[Array, Array]:
        """Legal slot actions for the first seats' `actions`, and which had to be replaced."""
        slots, illegal = self.judge(actions, 0, idle)
        if illegal.any():
            if not self._warned:
                warnings.warn(
                    "An illegal action was replaced by a random legal one; see info['illegal']. "
                    "Use the action mask: with SB3, MaskablePPO and evaluate_policy from "
                    "sb3_contrib.common.maskable.evaluation. illegal='raise' makes this an error.",
                    stacklevel=4,
                )
                self._warned = True
            keys = chance.derive(~self.engine.keys, self._substitutions)
            bits = chance.derive(keys, np.arange(self.rules.players)[:, None]).astype(np.uint32)
            self._substitutions += illegal.any(axis=1)
            slots = np.where(illegal, self.engine.random_actions(bits)[:, : slots.shape[1]], slots)
        return slots, illegal

    def judge(self, actions: Array, seat: int, idle: Array | None = None) -> tuple[Array, Array]:
        """The slots of `actions`, from `seat` on, and which are illegal. Raises where it must."""
        seats = slice(seat, seat + actions.shape[1])
        asked = self.engine.state.deciding[seats].T
        asked = asked if idle is None else asked & ~idle[:, None]
        outside = asked & ((actions < 0) | (actions >= self.actions.size))
        if outside.any():
            raise ValueError(
                f"Actions run from 0 to {self.actions.size - 1}, but got {actions[outside][0]}."
            )
        slots = self.actions.to_slots(actions, self._hands()[:, seats]).astype(np.int64)
        slots = np.where(asked & (slots >= 0), slots, self.engine.game.wait)
        legal = np.take_along_axis(self.engine.legal()[:, seats], slots[..., None], axis=-1)
        illegal = asked & ~legal[..., 0]
        if self.illegal == "raise" and illegal.any():
            table, offset = np.argwhere(illegal)[0]
            allowed = np.flatnonzero(self.masks()[table, seat + offset]).tolist()
            raise IllegalActionError(
                f"Action {actions[table, offset]} is illegal for seat {seat + offset} at table "
                f"{table}. Its mask allows {allowed}."
            )
        return slots, illegal

    def _hands(self) -> Array:
        return self.engine.state.hands[: self.rules.players].transpose(2, 0, 1)

    def masks(self) -> Array:
        legal = self.engine.legal()
        return self.actions.mask(legal, self._hands()) if self._by_card else legal

    def random_actions(self, rng: np.random.Generator) -> Array:
        self.require_reset()
        slots = random_slots(self.engine, rng)
        return self.actions.from_slots(slots, self._hands()) if self._by_card else slots

    def observe(self, seats: int) -> Array:
        """The observations of the first `seats` seats."""
        if self._compiled:
            return self._compiled.observe(seats)
        if self._pieces:  # gathering bytes and scaling them once is quicker than gathering floats
            numbers = self._gather(seats, self._pieces.numbers, np.uint8)
            return numbers * self._pieces.scales(self.rules)[1]
        return self._gather(seats, self._encode, self.observation_space.dtype)

    def _gather(self, seats: int, encode: Callable[[View], Array], dtype: Any) -> Array:
        space = self.observation_space
        observations = np.empty((self.size, seats, *space.shape), dtype)
        step = max(1, _ENCODED_AT_ONCE // seats)
        for start in range(0, self.size, step):
            part = self.engine.state.part(start, start + step)
            if part.size * seats <= _FEW:  # one call for all seats saves overhead,
                tables, order = np.divmod(np.arange(part.size * seats), seats)
                encoded = encode(View(part, order, tables))
                observations[start : start + step] = encoded.reshape(part.size, seats, *space.shape)
                continue
            for seat in range(seats):  # while whole runs of tables copy faster
                observations[start : start + step, seat] = encode(View(part, seat))
        return observations

    def _encode(self, view: View) -> Array:
        encoded = np.asarray(self.encoder.encode(view))
        if encoded.shape != (shape := (len(view), *self.observation_space.shape)):
            raise ValueError(f"encode(view) must return shape {shape}, not {encoded.shape}.")
        return encoded

    def view(self, seat: Any) -> View:
        self.require_reset()
        return view_of(self.engine, seat)

    def decode_observation(self, observation: Any) -> dict[str, Array]:
        if not isinstance(self.encoder, Pieces):
            raise TypeError("Only the 'features' and 'planes' observations can be decoded.")
        if isinstance(observation, Mapping):
            observation = observation["observation"]
        return self.encoder.decode(observation, self.rules)

    def decode_action(self, action: int, seat: int, table: int) -> Move:
        self.require_reset()
        seat = whole("seat", seat, 0, self.rules.players - 1)
        table = whole("table", table, 0, self.size - 1)
        return self.actions.decode(action, self._hands()[table, seat])

    def render(self, seat: int | None = None, table: int = 0) -> Any:
        """One table, with the hand of `seat`, or with every hand."""
        self.require_reset()
        return render(self.engine.state, table, seat, self.render_mode)

    def png(self, seat: int | None = None) -> bytes | None:
        """The first table for a notebook, once there is something to show."""
        return png(self.engine.state, 0, seat) if self._started else None
