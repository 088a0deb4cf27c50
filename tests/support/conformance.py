"""The conformance suite. The numpy BatchEnv defines the game; a subject must do as it does.

To plug in a backend or an adapter, write a class like these and list it in SUBJECTS. It takes the
number of tables, the Rules and the env options, and returns arrays by name from each call.
"""

import numpy as np

import nimmt_env
from nimmt_env import BatchEnv, Outcome, Tables


def board(view):
    return {"rows": view.rows, "scores": view.scores, **vars(view.history), **view.extras}


class Batch:
    backend, threads = "numpy", 1

    @staticmethod
    def serves(rules):
        return True

    def __init__(self, tables, rules, **options):
        how = {"backend": self.backend, "threads": self.threads}
        self.env = BatchEnv(tables, rules=rules, autoreset=False, **how, **options)

    def reset(self, seed, position):
        return self.look(self.env.reset(seed, position))

    def step(self, actions):
        return self.look(self.env.step(actions))

    def look(self, out):
        seen = {"obs": out.obs, "mask": out.mask, "reward": out.reward, "done": out.done}
        return seen | board(self.env.view(0))


class NumbaBatch(Batch):
    backend = "numba"


class Toolkit:
    """Tables on the best backend, with the encoders and rewards by name."""

    serves, watch = staticmethod(Batch.serves), None

    def __init__(self, tables, rules, observation="features", actions="slot", reward=None):
        self.size, self.rules = tables, rules
        self.encoder = nimmt_env.encoder(observation)
        self.actions = nimmt_env.action_encoding(actions)
        self.reward = nimmt_env.reward_function(reward, rules)

    def reset(self, seed, position):
        if position is None:
            self.tables = Tables.deal(self.size, seed, rules=self.rules)
        else:
            self.tables = Tables.from_position(position, self.size, seed, rules=self.rules)
        return self.look(np.zeros((self.size, self.rules.players)))

    def step(self, actions):
        slots = self.actions.to_slots(actions.ravel(), self.view).reshape(actions.shape)
        tables = self.tables = self.tables.copy()
        was_done, scored = tables.done, tables.step(slots, watch=self.watch)
        outcome = Outcome(self.rules, scored, tables.scores, tables.done & ~was_done)
        return self.look(self.reward(outcome))

    def look(self, reward):
        tables, seats = np.indices(reward.shape).reshape(2, -1)
        self.view = self.tables.view(seats, tables)
        return board(self.tables.view(0)) | {
            "obs": self.encoder.encode(self.view).reshape(*reward.shape, -1),
            "mask": self.actions.mask(self.view).reshape(*reward.shape, -1),
            "reward": reward.astype(np.float32),
            "done": self.tables.done,
        }


class Watched(Toolkit):
    """Asking for events takes another way through the engine."""

    watch = staticmethod(lambda event: None)


class PettingZoo:
    """Its one table is the first of a batch."""

    serves = staticmethod(Batch.serves)

    def __init__(self, tables, rules, **options):
        self.env = nimmt_env.parallel_env(rules=rules, **options)
        self.agents = self.env.possible_agents

    def reset(self, seed, position):
        return self.look(self.env.reset(seed, position)[0], dict.fromkeys(self.agents, 0))

    def step(self, actions):
        if not self.env.agents:
            return {}
        return self.look(*self.env.step(dict(zip(self.agents, actions[0], strict=True)))[:2])

    def look(self, observations, rewards):
        return board(self.env.view("player_0")) | {
            "obs": np.array([[seen["observation"] for seen in observations.values()]]),
            "mask": np.array([[seen["action_mask"] for seen in observations.values()]], bool),
            "reward": np.array([list(rewards.values())], np.float32),
            "done": np.array([not self.env.agents]),
        }


SUBJECTS = [
    NumbaBatch,
    Toolkit,
    Watched,
    PettingZoo,
]  # and in tests/accelerator and tests/openspiel


def conform(subject, rules, tables=5, position=None, **options):
    """Play whole games at random, and compare all that the subject reports at every step."""
    definition, tried = Batch(tables, rules, **options), subject(tables, rules, **options)
    expected, found = definition.reset(9, position), tried.reset(9, position)
    assert found.keys() == expected.keys()
    rng = np.random.default_rng(0)
    while True:
        for name, values in found.items():
            np.testing.assert_array_equal(values, expected[name][: len(values)], name, strict=True)
        if expected["done"].all():
            return
        actions = definition.env.random_actions(rng)
        expected, found = definition.step(actions), tried.step(actions)
