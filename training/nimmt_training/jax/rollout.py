"""One round at the league's tables, as samples of the learner's real choices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nimmt_agents.networks import BULLHEADS, EntityGroups, EntityPass, Members
from nimmt_env import Phase, Rules
from nimmt_env.jax import Env, Rollout, State, View, rollout
from nimmt_env.plumbing import Array as HostArray

Weights = dict[str, Array]
Samples = dict[str, Any]  # a line for every call of the policy. Those that count are "valid"
Policy = Callable[[View, Array], Array]

LEARNER, FROZEN, STYLES, FIXED = range(4)  # who can play a seat. The fixed opponents count on


class Seated(NamedTuple):
    states: State
    members: Array  # tables, players: from the league. Seat 0 is the learner's all the same
    styles: Array  # tables, players


class Actors(NamedTuple):
    """Who plays for the league's members in this round."""

    by_member: Any
    frozen: Any  # the weights of FROZEN


@dataclass(frozen=True)
class Collector:
    config: Any
    env: Env
    probs: HostArray  # of the league's members
    styles: Any  # the family of `Styles`
    alike: float
    fixed: Sequence[Policy]
    by_seat: Sequence[int] = ()  # the member in each other seat, if those are fixed

    def open(self, keys: Array) -> Seated:
        """A table for each key. First games begin at any round, so that not all end at once."""
        states, (seating, rounds) = jax.vmap(self.env.reset)(keys), jax.random.split(keys[0])
        first = jax.random.randint(rounds, keys.shape, 0, self.env.rules.last_round or 1, jnp.int32)
        return Seated(states.replace(round=first), *self._seat(seating, len(keys)))

    def _seat(self, key: Array, tables: int) -> tuple[Array, Array]:
        """As `League.seat`: one member fills a table, unless it is a mixed one."""
        keys, shape = jax.random.split(key, 4), (tables, self.env.rules.players)
        mixed = jax.random.bernoulli(keys[0], self.config.mixed, (tables, 1))
        alike = ~mixed & jax.random.bernoulli(keys[1], self.alike, (tables, 1))
        members = jax.random.choice(keys[2], len(self.probs), shape, p=jnp.array(self.probs))
        styles = jax.random.randint(keys[3], shape, 0, len(self.styles.switch))
        members = jnp.where(mixed, members, members[:, :1])
        if self.by_seat:
            members = jnp.broadcast_to(jnp.array([0, *self.by_seat]), shape)
        return members, jnp.where(alike, styles[:, :1], styles)

    def play(
        self, weights: Weights, seated: Seated, actors: Actors, key: Array
    ) -> tuple[Seated, Samples]:
        """Opponents keep their seats until their game ends."""
        playing, seating = jax.random.split(key)
        policy = partial(self._act, weights, seated, actors)
        states, played = rollout(self.env, policy, seated.states, playing)
        samples, over = played.notes | {"illegal": played.illegal}, played.done.any(axis=0)[:, None]

        ahead = self._last_values(weights, states) * ~over
        advantages = gae(self.config, played, self._rewards(played), ahead)
        samples |= {"advantages": advantages[..., 0], "returns": advantages + samples["values"]}

        seats = jax.tree.map(partial(jnp.where, over), self._seat(seating, len(over)), seated[1:])
        return Seated(states, *seats), jax.tree.map(lambda x: x.reshape(-1, *x.shape[3:]), samples)

    def _act(
        self, weights: Weights, seated: Seated, actors: Actors, view: View, key: Array
    ) -> tuple[Array, Samples]:
        """Each actor answers for every table, or is skipped if none of them is its own."""
        here, legal, groups = (view.table, view.seat), view.legal, groups_of(self.env, view)
        actor = jnp.where(view.seat == 0, LEARNER, actors.by_member[seated.members[here]])
        real, (own, theirs) = legal.sum(axis=1) > 1, jax.random.split(key)

        def learner() -> Samples:
            logits, margins, values = forward(weights, groups, view.rules)
            log_probs = log_probs_of(logits, legal)
            taken = view.table, jax.random.categorical(own, log_probs)
            expected = jnp.stack([values, margins[taken]], axis=1)
            return {"actions": taken[1], "log_prob": log_probs[taken], "values": expected}

        def frozen(view: View, key: Array) -> Array:
            logits = forward(actors.frozen, groups, view.rules)[0]
            return log_probs_of(logits, legal).argmax(axis=1)

        chosen = _if_any(valid := real & (actor == LEARNER), learner)
        actions = jnp.where(valid, chosen["actions"], legal.argmax(axis=1))
        styled: Policy = partial(_styled, self.styles, seated.styles[here])
        for number, policy in enumerate([frozen, styled, *self.fixed], FROZEN):
            due = real & (actor == number)
            answers = _if_any(due, partial(policy, view, jax.random.fold_in(theirs, number)))
            actions = jnp.where(due, answers, actions)
        return actions, chosen | {"groups": groups, "legal": legal, "valid": valid, "actor": actor}

    def _last_values(self, weights: Weights, states: State) -> Array:
        """(tables, players): the critic's value of the games that go on into another round."""

        def value(seat: Array) -> Array:
            view = self.env.view(states, seat)
            return forward(weights, groups_of(self.env, view), view.rules)[2]

        if self.env.rules.last_round == 1:
            return jnp.zeros_like(states.reward)
        return jax.lax.map(value, jnp.arange(self.env.rules.players)).T

    def _rewards(self, played: Rollout) -> Array:
        """(turns, tables, players, 2): the run's reward, and the margin within the round."""
        scaled = played.reward * self.config.reward_scale
        return jnp.stack([scaled, played.margin / BULLHEADS], axis=-1)


def gae(config: Any, played: Rollout, rewards: Array, ahead: Array) -> Array:
    """(turns, tables, calls, 2) generalised advantages, backwards along each seat's own choices."""
    discount, seats = jnp.float32([config.gamma, 1]), jnp.arange(rewards.shape[2])

    def call(later: Array, choice: tuple[Array, ...]) -> tuple[Array, Array]:
        """`later` is what each seat's next choice leads to, and the rewards on the way there."""
        seat, valid, values = choice
        own = (seats == seat[:, None])[..., None]
        advantage = (later * own).sum(axis=1) - values
        anew = discount * (values + config.gae_lambda * advantage)
        return jnp.where(own & valid[:, None, None], anew[:, None], later), advantage

    def turn(later: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        by_call = tuple(each.swapaxes(0, 1) for each in step[1:])
        later, advantages = jax.lax.scan(call, later + step[0], by_call, reverse=True)
        return later, advantages.swapaxes(0, 1)

    beyond = jnp.stack([config.gamma * ahead, jnp.zeros_like(ahead)], axis=-1)
    steps = rewards, played.seat, played.notes["valid"], played.notes["values"]
    return jax.lax.scan(turn, beyond, steps, reverse=True)[1]


def groups_of(env: Env, view: View) -> dict[str, Array]:
    return EntityGroups.trimmed(env.groups(view), env.rules)


def forward(weights: Weights, groups: dict[str, Array], rules: Rules) -> tuple[Array, Array, Array]:
    """The logits, the margin of each action, and the value."""
    members = {name: Members(jnp, each.astype(jnp.float32)) for name, each in groups.items()}
    heads = EntityPass(weights, members, EntityGroups.features).heads(rules)
    return heads.logits, heads.margin[:, None] + heads.margin_by_action, heads.value


def log_probs_of(logits: Array, legal: Any) -> Array:
    return jax.nn.log_softmax(jnp.where(legal, logits, -1e30))


def _styled(styles: Any, numbers: Array, view: View, key: Array) -> Array:
    own, size = jax.tree.map(jnp.asarray, styles).at(numbers), view.rules.hand_size
    key, routine = jax.random.split(key)
    draws = jax.random.uniform(key, (1 + size + view.rules.rows, len(view)))
    actions = view.routine_actions(own.slots(view, draws[0], draws[1 : 1 + size]), routine)
    return jnp.where(view.phase == Phase.ROW, own.row_actions(view, draws[1 + size :].T), actions)


def _if_any(needed: Array, work: Callable[[], Any]) -> Any:
    """Or else zeros."""
    work = jax.jit(work)  # so that it is traced once
    blank = partial(jax.tree.map, lambda like: jnp.zeros(like.shape, like.dtype))
    return jax.lax.cond(needed.any(), work, partial(blank, jax.eval_shape(work)))
