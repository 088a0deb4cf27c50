"""Telling whether an agent or a house rule is still the same, by a few fixed games."""

import hashlib
import time
from contextlib import ExitStack, suppress
from os.path import commonprefix

import numpy as np

from nimmt_agents.evaluation.entries import Entry, relayed
from nimmt_agents.external.isolated import Hosts
from nimmt_env import Driver, Rules, Tables, View
from nimmt_env.plumbing import Array, seed_key

Probe = list[list[str]]  # two trials; for each game, a character for each move

# Stored probes are played again, so none of these may change.
_SEED, _STEPS = seed_key(0, "probe"), 100
_BATCHES = range(1, 3), range(3, 9), range(9, 33), range(33, 65)  # of tables
_SECONDS = 3.0  # a batch that takes longer is the last, unless it is the first, which warms up
_SIGMAS = 4.5  # by Hoeffding's inequality, chance passes this less than once in 20,000
_RULE_TABLES, _RULE_STEPS = 256, 400
HOUSE_RULE = "house_rule"  # its key in a plan


def house_rule(rules: Rules) -> dict[str, str]:
    """For a plan: a digest of how any house rule plays at random. Its text may change freely."""
    if not rules.is_house_rule:
        return {}
    digest, rng = hashlib.sha256(), np.random.default_rng(_SEED)
    tables = Tables.deal(_RULE_TABLES, _SEED, rules=rules, backend="numpy")
    for _ in range(_RULE_STEPS):
        view = tables.view(0)
        shown = view.hand, view.rows, *view.extras.values(), tables.legal, tables.scores
        for array in (*shown, tables.margins, tables.win_shares):
            digest.update(np.round(array * 1000.0).astype("<i8").tobytes())
        if tables.done.all():
            break
        tables.step(tables.random_actions(rng))
    return {HOUSE_RULE: digest.hexdigest()}


def probe(entry: Entry, rules: Rules, hosts: Hosts, games: int | None = None) -> Probe:
    """Two instances play the same games. They differ only if it has randomness of its own."""
    if not entry.admitted:
        return [[""] * (games or 1)] * 2
    first = _trial(entry, rules, hosts, games)
    return [first, _trial(entry, rules, hosts, len(first))]


def differ(old: Probe, new: Probe) -> bool:
    """Exactly, for an agent that repeats its moves, and else by a kernel two-sample test."""
    if old[0] == old[1] and new[0] == new[1]:
        return old != new

    def agreement(*trials: list[str]) -> Array:
        return np.array([len(commonprefix(game)) for game in zip(*trials, strict=True)])  # noqa: RUF071

    gaps = agreement(*old) + agreement(*new) - sum(map(agreement, old, new))
    return bool(np.sign(gaps).sum() > _SIGMAS * np.count_nonzero(gaps) ** 0.5)


def _trial(entry: Entry, rules: Rules, hosts: Hosts, games: int | None) -> list[str]:
    """A fault ends the trial. The run itself will report it, at one of its own positions."""
    moves: dict[int, str] = {}

    def act(view: View, rng: np.random.Generator) -> Array:
        actions = player.act(view[:], rng)
        for table, action in zip(view.table.tolist(), actions.tolist(), strict=True):
            moves[table] += chr(ord("a") + action)
        return actions

    with suppress(ValueError, TypeError), ExitStack() as stack:
        player = entry.make(rules, stack, hosts, None, _SEED)
        own, others = np.random.default_rng(_SEED).spawn(2)
        for number, batch in enumerate(_BATCHES):
            began = time.monotonic()
            moves |= dict.fromkeys(batch, "")
            tables = Tables.deal(len(batch), _SEED, first=batch.start, rules=rules, backend="numpy")
            driver = Driver(tables, [relayed(player, act), *[None] * (rules.players - 1)], own)
            for _ in range(_STEPS):
                if not (done := tables.done).all():
                    driver.step(tables.random_actions(others), idle=done)
            if len(moves) >= games if games else number and time.monotonic() > began + _SECONDS:
                break
    return [*moves.values(), *[""] * ((games or 1) - len(moves))]
