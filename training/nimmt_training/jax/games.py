"""One round at the league's tables, as samples of the learner's real choices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nimmt_agents.neural.entity.network import BULLHEADS
from nimmt_agents.neural.traced import entity_groups, judge_entities
from nimmt_env import Phase
from nimmt_env.jax import Env, Rollout, State, View, rollout
from nimmt_env.plumbing import Array as HostArray
from nimmt_training.league.members import ALIKE
from nimmt_training.league.styles import Style
from nimmt_training.runs.config import Config

Weights = dict[str, Array]
Samples = dict[str, Any]  # a line for every call of the policy. Those that count are "live"
Policy = Callable[[View, Array], Array]

LEARNER, FROZEN, STYLES, FIXED = range(4)  # who can play a seat. The fixed opponents count on


class Hall(NamedTuple):
    states: State
    members: Array  # tables, players: from the league. Seat 0 is the learner's all the same
    styles: Array  # tables, players


class Cast(NamedTuple):
    """Who plays for the league's members in this round."""

    actors: Any  # by member
    frozen: Any  # the weights of FROZEN


@dataclass(frozen=True)
class Games:
    config: Config
    env: Env
    chances: HostArray  # of the league's members
    styles: Style
    fixed: Sequence[Policy]

    def open(self, keys: Array) -> Hall:
        """A table for each key. First games begin at any round, so that not all end at once."""
        states, (seating, rounds) = jax.vmap(self.env.reset)(keys), jax.random.split(keys[0])
        first = jax.random.randint(rounds, keys.shape, 0, self.env.rules.last_round or 1, jnp.int32)
        return Hall(states.replace(round=first), *self._seat(seating, len(keys)))

    def _seat(self, key: Array, tables: int) -> tuple[Array, Array]:
        """As `League.seat`: one member fills a table, unless it is a mixed one."""
        keys, shape = jax.random.split(key, 4), (tables, self.env.rules.players)
        mixed = jax.random.bernoulli(keys[0], self.config.mixed, (tables, 1))
        alike = ~mixed & jax.random.bernoulli(keys[1], ALIKE, (tables, 1))
        members = jax.random.choice(keys[2], len(self.chances), shape, p=jnp.array(self.chances))
        styles = jax.random.randint(keys[3], shape, 0, len(self.styles.switch))
        return jnp.where(mixed, members, members[:, :1]), jnp.where(alike, styles[:, :1], styles)

    def play(self, weights: Weights, hall: Hall, cast: Cast, key: Array) -> tuple[Hall, Samples]:
        """Opponents keep their seats until their game ends."""
        playing, seating = jax.random.split(key)
        policy = partial(self._act, weights, hall, cast)
        states, played = rollout(self.env, policy, hall.states, playing)
        samples, over = played.notes | {"illegal": played.illegal}, played.done[-1, :, None]

        ahead = self._prospects(weights, states) * ~over
        gains = credit(self.config, played, self._rewards(played), ahead)
        samples |= {"advantages": gains[..., 0], "returns": gains + samples["values"]}

        seats = jax.tree.map(partial(jnp.where, over), self._seat(seating, len(over)), hall[1:])
        return Hall(states, *seats), jax.tree.map(lambda x: x.reshape(-1, *x.shape[3:]), samples)

    def _act(
        self, weights: Weights, hall: Hall, cast: Cast, view: View, key: Array
    ) -> tuple[Array, Samples]:
        """Each actor answers for every table, or is skipped if none of them is its own."""
        here, legal, groups = (view.table, view.seat), view.legal, entity_groups(view)
        actor = jnp.where(view.seat == 0, LEARNER, cast.actors[hall.members[here]])
        real, (own, theirs) = legal.sum(axis=1) > 1, jax.random.split(key)

        def learner() -> Samples:
            logits, margins, values = judge_entities(weights, groups, view.rules)
            chances = log_chances(logits, legal)
            taken = view.table, jax.random.categorical(own, chances)
            expected = jnp.stack([values, margins[taken]], axis=1)
            return {"actions": taken[1], "log_chance": chances[taken], "values": expected}

        def frozen(view: View, key: Array) -> Array:
            logits = judge_entities(cast.frozen, groups, view.rules).logits
            return log_chances(logits, legal).argmax(axis=1)

        chosen = _if_any(live := real & (actor == LEARNER), learner)
        actions = jnp.where(live, chosen["actions"], legal.argmax(axis=1))
        styled: Policy = partial(_styled, self.styles, hall.styles[here])
        for number, policy in enumerate([frozen, styled, *self.fixed], FROZEN):
            due = real & (actor == number)
            answers = _if_any(due, partial(policy, view, jax.random.fold_in(theirs, number)))
            actions = jnp.where(due, answers, actions)
        return actions, chosen | {"groups": groups, "legal": legal, "live": live, "actor": actor}

    def _prospects(self, weights: Weights, states: State) -> Array:
        """(tables, players): the critic's value of the games that go on into another round."""

        def value(seat: Array) -> Array:
            view = self.env.view(states, seat)
            return judge_entities(weights, entity_groups(view), view.rules).value

        if self.env.rules.last_round == 1:
            return jnp.zeros_like(states.reward)
        return jax.lax.map(value, jnp.arange(self.env.rules.players)).T

    def _rewards(self, played: Rollout) -> Array:
        """(turns, tables, players, 2): the run's reward, and the margin within the round."""
        ended = jax.tree.map(lambda leaf: leaf[0], played.final)
        paid = jnp.swapaxes(self.env.view(ended, 0).history.paid, 0, 1)
        others = (paid.sum(axis=2, keepdims=True) - paid) / (self.env.rules.players - 1)
        scaled = played.reward * self.config.reward_scale
        return jnp.stack([scaled, (paid - others) / BULLHEADS], axis=-1)


def credit(config: Config, played: Rollout, rewards: Array, ahead: Array) -> Array:
    """(turns, tables, calls, 2) generalised advantages, backwards along each seat's own choices."""
    discount, seats = jnp.float32([config.gamma, 1]), jnp.arange(rewards.shape[2])

    def call(later: Array, choice: tuple[Array, ...]) -> tuple[Array, Array]:
        """`later` is what each seat's next choice leads to, and the rewards on the way there."""
        seat, live, values = choice
        own = (seats == seat[:, None])[..., None]
        gain = (later * own).sum(axis=1) - values
        anew = discount * (values + config.gae_lambda * gain)
        return jnp.where(own & live[:, None, None], anew[:, None], later), gain

    def turn(later: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        by_call = tuple(each.swapaxes(0, 1) for each in step[1:])
        later, gains = jax.lax.scan(call, later + step[0], by_call, reverse=True)
        return later, gains.swapaxes(0, 1)

    beyond = jnp.stack([config.gamma * ahead, jnp.zeros_like(ahead)], axis=-1)
    steps = rewards, played.seat, played.notes["live"], played.notes["values"]
    return jax.lax.scan(turn, beyond, steps, reverse=True)[1]


def log_chances(logits: Array, legal: Array) -> Array:
    return jax.nn.log_softmax(jnp.where(legal, logits, -1e30))


def _styled(styles: Style, seated: Array, view: View, key: Array) -> Array:
    own, size = jax.tree.map(jnp.asarray, styles).at(seated), view.rules.hand_size
    lots = jax.random.uniform(key, (1 + size + view.rules.rows, len(view)))
    slots = own.slots(view, lots[0], lots[1 : 1 + size])
    return jnp.where(view.phase == Phase.PLAY, slots, own.row_actions(view, lots[1 + size :].T))


def _if_any(needed: Array, work: Callable[[], Any]) -> Any:
    """Or else zeros."""
    work = jax.jit(work)  # so that it is traced once
    blank = partial(jax.tree.map, lambda like: jnp.zeros(like.shape, like.dtype))
    return jax.lax.cond(needed.any(), work, partial(blank, jax.eval_shape(work)))
