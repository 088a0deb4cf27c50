"""A recorded game from one seat, with an agent's opinion of each decision."""

from dataclasses import dataclass

import numpy as np

from nimmt_agents.advice.opinions import Adviser, Opinion, opinions, signed
from nimmt_agents.advice.options import Option, options
from nimmt_agents.advice.view_recorder import ViewRecorder
from nimmt_env import Driver, Event, Phase, Record, View, seat_names
from nimmt_env.plumbing import whole

_COSTLIEST = 5
_LEAST_LOSS = 0.05  # bullheads: a smaller loss prints as 0.0
_SEARCH = "; it looks no further than simple play, so it blames some good moves too"


@dataclass(frozen=True)
class Decision:
    view: View
    options: dict[int, Option]  # by action
    made: int
    opinion: Opinion
    sequel: list[Event]  # all that happened before the seat's next decision

    @property
    def forced(self) -> bool:
        return len(self.options) == 1

    @property
    def loss(self) -> float | None:
        """How far the expected margin of the move made is above the lowest."""
        if (margins := self.opinion.margins) is None:
            return None
        return float(margins[self.made] - margins[list(self.options)].min())

    @property
    def moment(self) -> str:
        view = self.view
        stage = f"turn {view.turn[0] + 1}"
        if view.phase[0] == Phase.DRAFT:
            stage = f"pick {np.count_nonzero(view.hand) + 1}"
        return f"Round {view.round[0] + 1}, {stage}"

    @property
    def verdict(self) -> str:
        """The move made beside the best by the agent's `values`."""
        margins = self.opinion.margins
        assert margins is not None
        best = self.options[min(self.options, key=margins.__getitem__)].label
        made = self.options[self.made].label
        return f"{self.moment}: {made} instead of {best} lost {self.loss:.1f}"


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
        agreed = sum(each.made == each.opinion.choice for each in free)
        others = "the buffalo's" if self.cooperative else "the others' mean"
        margin = round(self.margin, 1)
        totals = [("Margin", signed(margin), f"bullheads taken minus {others}; lower is better")]
        if (loss := self.loss) is not None:
            luck = margin - round(loss, 1)
            caveat = _SEARCH * (self.adviser.partition(",")[0] == "search")
            totals += [
                ("Loss", f"{loss:.1f}", f"what {self.adviser} thinks the decisions cost{caveat}"),
                ("Luck", signed(luck), "the rest: the cards and the others' play; below 0 is good"),
            ]
        choices = f"{agreed} of {len(free)}", f"choices that {self.adviser} would have made too"
        return [*totals, ("Agreed", *choices)]


def review(record: Record, seat: int, adviser: Adviser, seconds: float = np.inf) -> Review:
    """`adviser` must be new. It is shown what the seat knew, in order, and nothing else."""
    rules, tables, recorder = record.rules, record.start(), ViewRecorder()
    seat, start = whole("The seat", seat, 0, rules.players - 1), tables.margins
    seats = [recorder if each == seat else None for each in range(rules.players)]
    driver = Driver(tables, seats, np.random.default_rng(0))
    made: list[tuple[View, int, list[Event]]] = []
    for actions in record.actions:
        recorder.action = int(actions[seat])
        if tables.deciding[0, seat]:
            made.append((tables.view(seat), recorder.action, []))
        driver.step(actions[None], watch=made[-1][2].append if made else None)
    decisions, judged = [], opinions(adviser, recorder.views, seconds)
    for (view, action, sequel), opinion in zip(made, judged, strict=True):
        by_action = {option.action: option for option in options(view, record.names)}
        decisions.append(Decision(view, by_action, action, opinion, sequel))
    margin = float((tables.margins - start)[0, seat])
    name = seat_names(rules, record.names)[seat]
    return Review(adviser.name, name, decisions, margin, rules.cooperative)
