"""Following a game with real cards. The page keeps the sheet, and sends it all each time."""

from nimmt_agents.advice.options import options
from nimmt_agents.web.advising import Advisers
from nimmt_agents.web.forms import Sheet
from nimmt_agents.web.frames import Json, frames, log_lines, moves
from nimmt_agents.web.score_sheet import ScoreSheet
from nimmt_env import Phase, Rules, Seat


def follow(sheet: Sheet, base: Rules) -> Json:
    """What came of each entry, the table where the sheet stops, and what to enter there."""
    found = ScoreSheet(sheet, base)
    names, events = found.names, (event for each in found.moments for event in each.events)
    answer: Json = {
        "names": names,
        "totals": found.totals,
        "lines": [line._asdict() for line in found.lines],
        "spot": found.spot and found.spot._asdict(),
        "chooser": found.chooser,
        "moments": len(found.moments),
        "log": log_lines(events, names),
        "frames": [],
        "moves": [],
    }
    if found.moments:
        view, latest = found.moments[-1]
        answer |= {"scene": Seat(view).draw(names).to_dict(), "frames": frames(latest, names)}
        answer["moves"] = moves(options(view, names)) if view.deciding[0] else []
    return answer


def advice(advisers: Advisers, sheet: Sheet, base: Rules) -> Json:
    found = ScoreSheet(sheet, base)
    views = [each.view for each in found.moments]
    if not (views and views[-1].deciding[0]):
        raise ValueError("You have no decision to make. Make the next entry first.")
    shown = [view for view in views if view.deciding[0] or view.phase[0] != Phase.ROW]
    return advisers.advice(sheet.agent, shown, found.names)
