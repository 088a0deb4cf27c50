"""The learner's games at the league's tables, and their advantages.

A VecEnv would need a step from every seat each time, and a third of those are waits or forced.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from nimmt_agents.networks import BULLHEADS
from nimmt_env import Driver, Phase, Rules, Tables, View, reward_function
from nimmt_env.plumbing import Array
from nimmt_training.league import LEARNER, League
from nimmt_training.ppo.batch import Batch
from nimmt_training.ppo.policy import Policy
from nimmt_training.ppo.tensors import to_tensors, tree_map
from nimmt_training.recipe import NO_CHOICE

Samples = dict[str, Any]  # a Batch's fields, in numpy
_TABLES_A_JOB = 1000  # where tables differ in size or length. With fewer, Python's overhead shows
_UNTARGETED = 0.1  # of the full games, those of four rounds instead, with a memory but no scores


def gae(
    rewards: Array, values: Array, dones: Array, gamma: float, gae_lambda: float | Array
) -> Array:
    """Generalised advantages, with time as the first axis. Nothing is counted past the last step.

    `dones` marks the steps that end an episode. The returns are the advantages plus `values`.
    `gae_lambda` may differ by step: it is how much of that step's advantage the one before gets.
    """
    advantages = np.zeros(np.shape(rewards), np.float32)
    traces = np.broadcast_to(np.float32(gae_lambda), advantages.shape)
    later: Any = 0.0  # the next value, plus its discounted advantage
    for step in reversed(range(len(advantages))):
        advantages[step] = rewards[step] + gamma * later * (1 - dones[step]) - values[step]
        later = values[step] + traces[step] * advantages[step]
    return advantages


class Collector:
    """Plays whole games with the policy's latest weights, at a `share` of the config's tables."""

    def __init__(self, policy: Policy, league: League, seed: int = 0, share: float = 1) -> None:
        self._policy, self._league, config = policy, league, policy.config
        self._rng, tables = np.random.default_rng(seed), config.tables * share
        self._games = config.games
        varied = len(set(config.table_sizes)) > 1 or config.full_games or config.variants
        self._jobs = int(np.clip(tables // _TABLES_A_JOB, np.ceil(2 * share), 6)) if varied else 1
        self._seats = 4 * tables * config.rollout / 10 / self._jobs  # times rounds, in each job
        self._paused: list[_Job] = []
        self.episodes = np.zeros((0, 2))  # the reward and the length of those that last ended

    def collect(self, taught: bool = False) -> Batch:
        """If it is `taught`, the batch has the probabilities of the config's teacher."""
        if len(self._policy.config.variants) > 1:
            raise ValueError("Each variant has a Batch of its own: call batches() for them all.")
        return self.batches(taught)[0]

    def batches(self, taught: bool = False) -> list[Batch]:
        """One for each variant that came up in this rollout."""
        return by_variant(self.samples(taught), self._policy)

    def samples(self, taught: bool) -> list[tuple[str, Samples]]:
        self._policy.model.eval()
        jobs: list[_Job] = []
        for rules in self._rules():
            same = (job for job in self._paused if job.is_like(rules) and job not in jobs)
            jobs.append(next(same, None) or self._deal(rules, [*self._paused, *jobs]))
        parts, episodes = zip(*(job.play(taught) for job in jobs), strict=True)
        self.episodes = np.concatenate(episodes)
        self._paused = [job for job in dict.fromkeys([*self._paused, *jobs]) if not job.finished]
        return [(job.variant, part) for job, part in zip(jobs, parts, strict=True) if part]

    def restart(self) -> None:
        """Drop the games in progress."""
        self._paused = []

    def _rules(self) -> Iterator[Rules]:
        """Variants, table sizes and lengths are spread evenly over the jobs."""
        config, rng = self._policy.config, self._rng
        seatings, lengths = (np.arange(self._jobs) + rng.random((2, 1))) / self._jobs
        games = [self._games[config.rules.variant]] * self._jobs
        if config.variants:
            edges = np.cumsum([*config.variants.values()])
            spots = (rng.permutation(self._jobs) + rng.random()) / self._jobs * edges[-1]
            games = [[*self._games.values()][each] for each in edges.searchsorted(spots)]
        for sizes, seating, length in zip(games, rng.permutation(seatings), lengths, strict=True):
            rules = sizes[int(seating * len(sizes))]
            if length >= config.full_games or rules.cooperative:
                yield rules
            elif rng.random() < _UNTARGETED:
                yield replace(rules, target=None, rounds=4)
            else:
                yield replace(rules, target=66, rounds=None)

    def _deal(self, rules: Rules, others: list["_Job"]) -> "_Job":
        """Tables of more players or rounds are fewer. Their numbers are no other job's."""
        to_target = 1 + rules.target / max(4.5 * rules.players, 10) if rules.target else np.inf
        rounds = min(rules.last_round or np.inf, to_target, _rounds_at_once(self._policy))
        size, taken = max(int(self._seats / rules.players / rounds), 1), {j.first for j in others}
        first = next(number for number in count(0, int(self._seats) + 1) if number not in taken)
        tables = Tables.deal(size, int(self._rng.integers(2**63)), first=first, rules=rules)
        return _Job(self._policy, self._league, tables, first, self._rng)


def _rounds_at_once(policy: Policy) -> int:
    """A longer game goes on in a later rollout. Under a potential, each round is an episode."""
    return 1 if policy.hook("potential") else 12


def by_variant(parts: Sequence[tuple[str, Samples]], policy: Policy) -> list[Batch]:
    if not parts:
        raise ValueError(NO_CHOICE)
    games = policy.config.games
    groups = {name: [each for of, each in parts if of == name] for name in games}
    return [
        Batch(**to_tensors(concatenate(group), policy.device), rules=games[name][0])
        for name, group in groups.items()
        if group
    ]


def concatenate(parts: Sequence[Samples]) -> Samples:
    return tree_map(lambda *each: np.concatenate(each), *parts) if parts[1:] else parts[0]


class _Job:
    """Tables of one kind. To their Driver, it is the agent in the learner's seats."""

    def __init__(
        self, policy: Policy, league: League, tables: Tables, first: int, rng: np.random.Generator
    ) -> None:
        self._policy, self._league, self._tables, self.first = policy, league, tables, first
        self.variant = tables.rules.variant
        self._encoder, self._potential = deepcopy(policy.encoder), policy.hook("potential")
        if observe := getattr(self._encoder, "observe", None):
            self.observe = policy.observing()(observe)
        self._level: Any = self._potential(tables) if self._potential else None
        agents, places = league.seat(len(tables), tables.rules.players, rng, self.variant)
        self._driver = Driver(tables, [*agents, self], rng, places % (len(agents) + 1))
        self._behaviour, epsilon = league.behaviour(rng, self.variant), np.zeros(places.shape)
        if self._behaviour:
            chosen = rng.random(len(tables)) < sum(policy.config.off_policy.values())
            epsilon[:, 0] = chosen * rng.random(len(tables))
        others = (places != LEARNER) | (epsilon > 0)
        self._forced = bool(policy.memory_shape) or getattr(policy.model, "forced_moves", False)
        # The rest is by trajectory, table * players + seat.
        self._learning = (places == LEARNER).ravel()
        self._epsilon = epsilon.ravel()  # the probability that the behaviour agent makes a move
        self._self_play = (others.sum(axis=1, keepdims=True) == others).ravel()
        self._totals = np.zeros((places.size, 2))  # in this episode: unscaled reward, and margin
        self._lengths = np.zeros(places.size, int)
        self._memory = np.zeros((places.size, *policy.memory_shape), np.float32)
        self._steps: list[Samples] = []
        self._taught = False

    @property
    def finished(self) -> bool:
        """Where rounds are episodes, one of the last few games would be all overhead."""
        return self._tables.done.mean() >= (0.9 if self._potential else 1)

    def is_like(self, rules: Rules) -> bool:
        """Its games are the same, but for their table size."""
        own = self._tables.rules
        return own.variant == rules.variant and replace(own, players=rules.players) == rules

    def play(self, taught: bool) -> tuple[Samples, Array]:
        """One rollout: its samples, and the reward and length of each episode that ended in it."""
        tables, self._taught = self._tables, taught
        playing = self._learning & ~tables.done.repeat(tables.rules.players)
        for _ in range(_rounds_at_once(self._policy)):
            this = tables.round.max()
            while ((tables.round == this) & ~tables.done).any():
                self._step(tables.round > this)
            if self.finished:
                break
        samples = self._with_advantages(concatenate(self._steps)) if self._steps else {}
        ended = playing if self._potential else playing & tables.done.repeat(tables.rules.players)
        episodes = np.column_stack([self._totals[ended, 0], self._lengths[ended]])
        self._totals[ended], self._lengths[ended], self._steps = 0, 0, []
        return samples, episodes

    def _step(self, ahead: Array) -> None:
        """Tables wait for each other, so that their hands and histories stay alike."""
        tables, config = self._tables, self._policy.config
        waiting = (tables.phase == Phase.PLAY) & (tables.phase == Phase.ROW).any()
        outcome = self._driver.step(idle=ahead | waiting)
        if self._potential:
            before, self._level = self._level, self._potential(tables)
            reward = self._level - before
        else:
            reward = reward_function(config.reward, tables.rules)(outcome)
        margin = -reward_function("relative", tables.rules)(outcome)
        self._totals += np.stack([reward, margin], axis=-1).reshape(-1, 2)

    def act(self, view: View, rng: np.random.Generator) -> Array:
        """A forced move is no sample, unless a memory takes it in or the module asks for it."""
        policy, actions = self._policy, view.legal.argmax(axis=1)
        asked = view.legal.sum(axis=1) > (0 if self._forced else 1)
        if not asked.any():
            return actions
        view = view if asked.all() else view[asked]
        tables = view.table.astype(int) - self.first
        own = tables * view.rules.players + view.seat
        obs = policy.encode(self._encoder, view)
        mask = np.ascontiguousarray(policy.actions.mask(view))
        extras = {"memory": self._memory[own]} if policy.memory_shape else {}
        found = policy.infer(obs, mask, extras.get("memory"), self._self_play[own], view.rules)
        noise = np.log(rng.standard_exponential(mask.shape, np.float32) + 1e-20)
        action = np.where(mask, found["logits"] - noise, -np.inf).argmax(axis=1)
        played, off_policy = action.copy(), np.zeros(len(own), bool)
        if self._behaviour and (off_policy := rng.random(len(own)) < self._epsilon[own]).any():
            played[off_policy] = self._behaviour.act(view[off_policy], rng)
        actions[asked], taken = policy.actions.to_slots(played, view), (np.arange(len(own)), action)

        if "memory" in found:
            self._memory[own] = found["memory"]
        if "margins" in found:
            extras["margin_returns"] = found["margins"][taken]  # so far, the values
            extras["played"] = played
        if self._taught and self._league.teacher:
            extras["teacher"] = np.asarray(self._league.teacher.ask("policy", view), np.float32)
        if targets := policy.hook("targets"):
            seats = (view.seat[:, None] + np.arange(view.rules.players)) % view.rules.players
            extras |= targets(view, self._tables.hands[tables[:, None], seats], rng)
        self._lengths[own] += 1
        self._steps.append(
            {
                "obs": obs,
                "mask": mask,
                "action": action,
                "logits": found["logits"],
                "log_prob": found["logits"][taken],
                "value": found["values"],
                "self_play": self._self_play[own],
                "extras": extras,
                "trajectory": own,
                "on_policy": ~off_policy,
                "round": np.array(view.round),
                "totals": self._totals[own],
            }
        )
        return actions

    def _with_advantages(self, samples: Samples) -> Samples:
        """As in Watkins's Q(λ), what follows an off-policy move tells only of that move."""
        config, order = self._policy.config, samples["trajectory"].argsort(kind="stable")
        samples = tree_map(lambda each: each.take(order, axis=0), samples)
        own, rounds, totals = (samples.pop(name) for name in ("trajectory", "round", "totals"))
        on_policy, extras = samples.pop("on_policy"), samples["extras"]
        first, last = np.diff(own, prepend=-1) != 0, np.diff(own, append=-1) != 0
        gained = np.where(last[:, None], self._totals[own], np.roll(totals, -1, axis=0)) - totals
        round_ends = last | (np.roll(rounds, -1) != rounds)

        reward, done = (gained[:, 0] * config.reward_scale).astype(np.float32), round_ends
        if not self._potential:  # as SB3 does at a time limit, a game that goes on pays its value
            cut = last & ~self._tables.done[own // self._tables.rules.players]
            reward, done = np.where(cut, samples["value"], reward), last

        column = first.cumsum() - 1
        cells = np.arange(len(own)) - np.flatnonzero(first)[column], column

        def advantages(rewards: Array, values: Array, dones: Array, gamma: float) -> Array:
            by_time = np.zeros((4, cells[0].max() + 1, column[-1] + 1), np.float32)
            by_time[:, *cells] = rewards, values, dones, config.gae_lambda * on_policy
            return gae(by_time[0], by_time[1], by_time[2], gamma, by_time[3])[cells]

        advantage = on_policy * advantages(reward, samples["value"], done, config.gamma)
        if (margins := extras.get("margin_returns")) is not None:
            surprise = advantages(gained[:, 1] / BULLHEADS, margins, round_ends, 1)
            extras["played_returns"] = margins + surprise
            margins += on_policy * surprise
        found = {"advantage": advantage, "returns": advantage + samples["value"]}
        return samples | found | {"reward": reward, "done": done, "first": first}
