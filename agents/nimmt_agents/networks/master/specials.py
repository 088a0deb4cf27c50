"""What each choice of a team saves in this turn, found by trying it on the revealed cards."""

import numpy as np

from nimmt_agents.bots.baselines import Greedy
from nimmt_agents.networks.entity import CHOICES, ENTITIES
from nimmt_env import Driver, Phase, View
from nimmt_env.plumbing import Array

_OF_MEMBER = {"saves": 20, "saves_most": 1}
SAVINGS = {
    **dict.fromkeys(("card", "row", "seat"), _OF_MEMBER),
    "table": {"turn_cost": 30, "turn_gain": 30, **{f"saves_{n}": 20 for n in range(CHOICES)}},
}
_BRANCHES = 3  # parts of a special at which every option is tried. Only a Sort has more


def savings(view: View, members: dict[str, int]) -> dict[str, Array]:
    """By group, (N, members, SAVINGS). A special is held against going on without it."""
    found = {g: np.zeros((len(view), members[g], len(SAVINGS[g])), np.float32) for g in SAVINGS}
    if not (asked := view.deciding & (view.phase != Phase.PLAY)).any():
        return found
    margins = turn_margins(view := view[asked])
    tried, best = np.isfinite(margins), margins.min(axis=1, keepdims=True)
    usual = margins.max(axis=1, where=tried, initial=-255)
    usual = np.where(view.phase == Phase.CONFER, margins[:, view.rules.actions["go_on"][0]], usual)
    saves = np.maximum(usual[:, None] - margins, 0)
    for action, (group, member) in enumerate(ENTITIES.subjects(view.rules)):
        if group == "table":
            found[group][asked, 0, 2 + member] = saves[:, action]
        else:
            found[group][asked, member, 0] = saves[:, action]
            found[group][asked, member, 1] = tried[:, action] & (margins[:, action] == best[:, 0])
    found["table"][asked, 0, :2] = np.maximum(np.where(np.isfinite(best), best, 0) * [1, -1], 0)
    return found


def turn_margins(view: View) -> Array:
    """(N, actions): the best margin by the end of the turn, if no other special follows.

    It is infinite for what was not tried, and for what depends on a team-mate's hand.
    """
    rng, (entries, moves) = np.random.default_rng(0), np.nonzero(_worth_trying(view))
    tables, actions, parts = view.sample(rng)[entries], moves, 0
    idle, start = np.zeros(len(entries), bool), tables.margins[:, 0]
    while not idle.all():
        tables.step(actions[:, None].repeat(view.rules.players, axis=1), idle)
        own = np.arange(len(entries)), view.seat[entries]
        idle = (tables.phase != Phase.SPECIAL) | ~tables.deciding[own]
        options, parts = tables.legal[own], parts + 1
        options &= (options.cumsum(axis=1) == 1) | (~idle & (parts <= _BRANCHES))[:, None]
        lines, actions = np.nonzero(options)
        tables = tables[lines]
        entries, moves, idle, start = (each[lines] for each in (entries, moves, idle, start))
    handed_over, driver = tables.phase == Phase.SPECIAL, Driver(tables, Greedy(), rng)
    while not (idle := handed_over | tables.done | (tables.phase == Phase.PLAY)).all():
        driver.step(idle=idle)
    best = np.full(view.legal.shape, np.inf)
    reached = np.where(handed_over, np.inf, tables.margins[:, 0] - start)
    np.minimum.at(best, (entries, moves), reached)
    return best


def _worth_trying(view: View) -> Array:
    """Specials are tried before a turn's first card, and before one of the team's that takes."""
    takes = (view.queue == 1) & (view.landing(view.revealed).cost > 0)
    timely = (view.queue > 0).all(axis=1) | takes[:, :-1].any(axis=1)
    tried = view.legal.copy()
    tried[:, view.rules.actions["special"]] &= timely[:, None]
    return tried
