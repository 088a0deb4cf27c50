"""Advice on the decision that a seat has now: the hint in a game, and at a real table."""

from collections.abc import Sequence

from nimmt_agents.advice.opinions import advise
from nimmt_agents.advice.options import options
from nimmt_agents.defaults import best_player
from nimmt_agents.web.frames import Json, Names, moves
from nimmt_agents.web.roster import Roster
from nimmt_env import View


def advice(roster: Roster, key: str, views: Sequence[View], names: Names) -> Json:
    """`views` are what a Witness keeps. Without a key, the best agent at hand advises."""
    rules = views[-1].rules
    with roster.hired(key or best_player(rules), rules) as adviser:
        opinion = advise(adviser, views)
    return {"adviser": adviser.name, "moves": moves(options(views[-1], names), opinion)}
