"""A recorded game from one seat, with an agent's opinion of each decision."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nimmt_agents.advice.decisions import Decision
from nimmt_agents.advice.opinions import Adviser, Opinion, opinions, signed
from nimmt_agents.advice.options import options
from nimmt_agents.advice.view_recorder import ViewRecorder
from nimmt_env import Driver, Event, Phase, Record, View, seat_names
from nimmt_env.plumbing import whole

_COSTLIEST = 5
_LEAST_LOSS = 0.05  # bullheads: a smaller loss prints as 0.0
_SEARCH = "; it looks no further than simple play, so it blames some good moves too"
_DRAFT = "master's sum ranks players wrongly in a game with a draft; compare margins in the arena"


@dataclass(frozen=True)
class Review:
    adviser: str
    name: str  # of the seat
    decisions: list[Decision]
    margin: float  # that the seat came to in this game
    cooperative: bool

    @property
    def loss(self) -> float | None:
        """None if the adviser has no `values`."""
        losses = [each.loss for each in self.decisions if each.loss is not None]
        return float(np.sum(losses)) if losses else None

    @property
    def costliest(self) -> list[int]:
        """Indices of decisions, the worst first."""
        losses = np.array([each.loss or 0 for each in self.decisions])
        worst = np.argsort(-losses, kind="stable")[:_COSTLIEST].tolist()
        return [index for index in worst if losses[index] >= _LEAST_LOSS]

    @property
    def totals(self) -> list[tuple[str, str, str]]:
        """Each is a title, a figure and its meaning. As printed, loss and luck add up."""
        free = [each for each in self.decisions if not each.forced]
        agreed = sum(each.made == each.best for each in free)
        others = "the buffalo's" if self.cooperative else "the others' mean"
        margin = round(self.margin, 1)
        totals = [("Margin", signed(margin), f"bullheads taken minus {others}; lower is better")]
        agent = self.adviser.partition(",")[0]
        if agent == "master" and any(each.view.phase[0] == Phase.DRAFT for each in self.decisions):
            totals.append(("Loss", "not given", _DRAFT))
        elif (loss := self.loss) is not None:
            luck = margin - round(loss, 1)
            caveat = _SEARCH * (agent == "search")
            totals += [
                ("Loss", f"{loss:.1f}", f"what {self.adviser} thinks the decisions cost{caveat}"),
                ("Luck", signed(luck), "the rest: the cards and the others' play; below 0 is good"),
            ]
        choices = f"{agreed} of {len(free)}", f"choices that {self.adviser} thinks best too"
        return [*totals, ("Agreed", *choices)]


class Replay:
    """A recorded game as one seat lived through it."""

    def __init__(self, record: Record, seat: int) -> None:
        rules, tables, recorder = record.rules, record.start(), ViewRecorder()
        seat, start = whole("The seat", seat, 0, rules.players - 1), tables.margins
        seats = [recorder if each == seat else None for each in range(rules.players)]
        driver = Driver(tables, seats, np.random.default_rng(0))
        made: list[tuple[View, int, list[Event], bool]] = []
        just_decided = False
        for actions in record.actions:
            recorder.action = int(actions[seat])
            goes_on = just_decided and tables.phase[0] == Phase.SPECIAL
            if just_decided := bool(tables.deciding[0, seat]):
                made.append((tables.view(seat), recorder.action, [], goes_on))
            driver.step(actions[None], watch=made[-1][2].append if made else None)
        self.views, self.moves = recorder.views, len(made)
        self._record, self._made, self._name = record, made, seat_names(rules, record.names)[seat]
        self._margin = float((tables.margins - start)[0, seat])

    def judged(self, adviser: str, by_move: Iterable[Opinion]) -> Review:
        record, decisions = self._record, list[Decision]()
        for (view, action, sequel, goes_on), opinion in zip(self._made, by_move, strict=True):
            by_action = {option.action: option for option in options(view, record.names)}
            decision = Decision(view, by_action, action, opinion, sequel)
            decisions.append(decisions.pop().joined(decision) if goes_on else decision)
        return Review(adviser, self._name, decisions, self._margin, record.rules.cooperative)


def review(record: Record, seat: int, adviser: Adviser) -> Review:
    """`adviser` must be new. It is shown what the seat knew, in order, and nothing else."""
    replay = Replay(record, seat)
    return replay.judged(adviser.name, opinions(adviser, replay.views, np.inf))
