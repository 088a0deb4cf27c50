"""Uploaded records, and their reviews as JSON. The server keeps neither."""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from nimmt_agents.advice.decisions import Decision
from nimmt_agents.advice.review import review
from nimmt_agents.defaults import best_reviewer
from nimmt_agents.evaluation.wording import describe
from nimmt_agents.web.forms import MAX_ROUNDS, Choice
from nimmt_agents.web.frames import Json, Names, moves
from nimmt_agents.web.roster import THINKING_SECONDS, Roster
from nimmt_env import Record, RecordError, Seat, read_records, seat_names
from nimmt_env.plumbing import plural, whole

MAX_UPLOAD = 2**20  # bytes


def contents(upload: bytes, variants: list[str]) -> Json:
    """Each game, once all have been checked."""
    games = [
        {
            "title": describe(record.rules),
            "names": seat_names(record.rules, record.names)[: record.rules.players],
            "variant": record.rules.variant,
            "reviewer": best_reviewer(record.rules),
        }
        for record in _records(upload, variants)
    ]
    return {"games": games}


def reviewed(roster: Roster, upload: bytes, variants: list[str], choice: Choice) -> Json:
    """The games count from 1. If no agent is chosen, the best at hand reviews."""
    game, seat, key = choice.game, choice.seat, choice.agent
    records = _records(upload, variants, whole("The game", game, 1, MAX_UPLOAD))
    if len(records) < game:
        raise ValueError(f"The file holds {plural(len(records), 'game')}. Choose one of them.")
    if len((record := records[-1]).deals) > MAX_ROUNDS:
        raise ValueError(
            f"This game has {len(record.deals):,} rounds, and the page reviews {MAX_ROUNDS} at "
            "most. Use nimmt review, which has no limit."
        )
    with roster.instance(key or best_reviewer(record.rules), record.rules) as adviser:
        found = review(record, seat, adviser, THINKING_SECONDS)
    return {
        "adviser": found.adviser,
        "seat": seat,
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
        "sequel": [line for event in decision.sequel if (line := event.text(names).plain)],
    }


def _records(upload: bytes, variants: list[str], most: int | None = None) -> list[Record]:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "upload.jsonl")).write_bytes(upload)
        try:
            records = list(islice(read_records(path, variant=variants), most))
        except RecordError as error:
            raise RecordError("The file", error.line, error.fault) from None
    for name in {record.rules.variant for record in records} - set(variants):
        raise ValueError(f"The file needs a house rule. Start nimmt web with --variant {name}.")
    if not records:
        raise ValueError("The file holds no game. Choose a record, as a finished game downloads.")
    return records
