"""The review of a recorded game, as JSON, with its progress on the way."""

from collections.abc import Iterator
from dataclasses import replace

from nimmt_agents.advice.decisions import Decision
from nimmt_agents.advice.opinions import Opinion, opinions
from nimmt_agents.advice.review import Replay
from nimmt_agents.defaults import best_reviewer
from nimmt_agents.web.forms import MAX_ROUNDS, Choice
from nimmt_agents.web.frames import Json, Names, log_lines, moves
from nimmt_agents.web.roster import THINKING_SECONDS, Roster
from nimmt_env import Record, Seat


def reviewing(roster: Roster, record: Record, choice: Choice) -> Iterator[Json]:
    """The progress after each move, and then the review or an error. To cancel, stop asking."""
    if len(record.deals) > MAX_ROUNDS:
        raise ValueError(
            f"This game has {len(record.deals):,} rounds, and the page reviews {MAX_ROUNDS} at "
            "most. Use nimmt review, which has no limit."
        )
    agent = choice.agent or best_reviewer(record.rules)
    return _steps(roster, record, agent, Replay(record, choice.seat))


def _steps(roster: Roster, record: Record, agent: str, replay: Replay) -> Iterator[Json]:
    judged: list[Opinion] = []
    try:
        yield {"done": 0, "total": replay.moves}
        with roster.instance(agent, record.rules) as adviser:
            for opinion in opinions(adviser, replay.views, THINKING_SECONDS):
                judged.append(opinion)
                yield {"done": len(judged), "total": replay.moves}
    except (ValueError, TypeError) as error:  # the response has begun, so it has no status to give
        yield {"error": str(error)}
        return
    found = replay.judged(agent, judged)
    yield {
        "adviser": found.adviser,
        "totals": found.totals,
        "costliest": [[index, found.decisions[index].verdict] for index in found.costliest],
        "decisions": [_decision(each, record.names) for each in found.decisions],
    }


def _decision(decision: Decision, names: Names) -> Json:
    seat = Seat(decision.view)
    return {
        "moment": decision.moment,
        "question": seat.question,
        "scene": seat.draw(names).to_dict(),
        "moves": moves(decision.options.values(), replace(decision.opinion, choice=decision.best)),
        "made": decision.made,
        "loss": None if decision.loss is None else f"{decision.loss:.1f}",
        "sequel": log_lines(decision.sequel, names),
    }
