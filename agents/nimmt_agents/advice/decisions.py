"""One decision of a reviewed game, and what it lost."""

from dataclasses import dataclass, replace

import numpy as np

from nimmt_agents.advice.opinions import Opinion
from nimmt_agents.advice.options import Option
from nimmt_env import Event, Phase, View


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
    def best(self) -> int:
        """The move with the lowest margin, or else the agent's choice."""
        if (margins := self.opinion.margins) is None:
            return self.opinion.choice
        return min([self.made, *self.options], key=margins.__getitem__)

    @property
    def loss(self) -> float | None:
        """How far the expected margin of the move made is above that of the best."""
        margins = self.opinion.margins
        return None if margins is None else float(margins[self.made] - margins[self.best])

    @property
    def moment(self) -> str:
        view = self.view
        stage = f"turn {view.turn[0] + 1}"
        if view.phase[0] == Phase.DRAFT:
            stage = f"pick {np.count_nonzero(view.hand) + 1}"
        return f"Round {view.round[0] + 1}, {stage}"

    @property
    def verdict(self) -> str:
        made, best = (self.options[each].label for each in (self.made, self.best))
        return f"{self.moment}: {made} instead of {best} lost {self.loss:.1f}"

    def joined(self, part: "Decision") -> "Decision":
        """With the next choice of its special, whose options take the place of the move made.

        Their actions are numbered on from the last of its own. The best of them gets that move's
        margin, since the moves not made are valued from before the choice, and not after it.
        """
        begun, first = self.options[self.made], len(self.view.legal[0]) * (1 + self._parts)
        mark = ", " if self._parts else ": "
        options = {action: each for action, each in self.options.items() if action != self.made}
        for action, each in part.options.items():
            label = begun.label + mark + each.label
            options[first + action] = replace(begun, action=first + action, label=label)
        own, later = self.opinion, part.opinion
        probs = margins = None
        if own.probs is not None and later.probs is not None:
            probs = np.append(own.probs, own.probs[self.made] * later.probs)
        if own.margins is not None and later.margins is not None:
            losses = later.margins - later.margins[part.best]
            margins = np.append(own.margins, own.margins[self.made] + losses)
        choice = first + later.choice if own.choice == self.made else own.choice
        opinion, sequel = Opinion(choice, probs, margins), self.sequel + part.sequel
        return Decision(self.view, options, first + part.made, opinion, sequel)

    @property
    def _parts(self) -> int:
        """How many choices have been joined to it."""
        return self.made // len(self.view.legal[0])
