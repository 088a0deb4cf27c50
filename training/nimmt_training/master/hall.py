"""One hall of tables, played in numpy: the samples that the master learns from."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from nimmt_agents.neural.entity.network import BULLHEADS
from nimmt_agents.neural.master.agent import Master
from nimmt_agents.neural.master.clues import Clues
from nimmt_agents.neural.master.lookahead import worth
from nimmt_agents.neural.master.stakes import standing
from nimmt_agents.neural.stored import Stored
from nimmt_env import Driver, Entrant, Lineup, Phase, Rules, Tables, View
from nimmt_env.plumbing import Array
from nimmt_training.arrays import Arrays, joined
from nimmt_training.league.credit import Step, credit
from nimmt_training.league.members import LEARNER, League
from nimmt_training.league.styles import Styles
from nimmt_training.master.second_guess import second_moves
from nimmt_training.runs.config import Config

_DECOYS = 11  # cards drawn from the deck, among which the belief must pick out one that is held
_ENOUGH = 0.9  # of the games finished. A round of the few others would be all overhead
_FORGETS = 0.08  # of the rounds, so that it can also play a game that it joins late


class Booking(NamedTuple):
    """All that a hall needs, so that any process can play it."""

    config: Config
    rules: Rules
    size: int
    seed: int
    learner: Master
    frozen: dict[str, Stored]  # a member of each pool that has any
    taught: bool


def play(booking: Booking) -> Arrays:
    with Lineup() as lineup:
        return _Hall(booking, lineup).play()


class _Hall:
    def __init__(self, booking: Booking, lineup: Lineup) -> None:
        config, rules, size, seed, self._learner, frozen, taught = booking
        self._config, self._rng = config, np.random.default_rng(seed)
        self._tables = Tables.deal(size, int(self._rng.integers(2**63)), rules=rules)
        self._teacher = lineup.add(str(config.teacher), rules) if taught else None
        league = League(config, lineup)
        for pool, member in frozen.items():
            league.admit(pool, member)
        agents, places = league.seat(size, rules.players, self._rng)
        self._places = np.where(places == LEARNER, len(agents), places)
        self._driver = Driver(self._tables, [*agents, self], self._rng, self._places)
        plain, learner = lineup.add("greedy", rules), Entrant("learner", self._learner)
        self._doubles = [_double(each) or plain for each in (*agents, learner)]
        self._chosen: tuple[tuple[Array, ...], Arrays] = (), {}

    def play(self) -> Arrays:
        """Each round is an episode, since the standing at its end tells how the game will go."""
        tables, rounds = self._tables, []
        while tables.done.mean() < _ENOUGH:
            steps, this = [], tables.round.max()
            while ((tables.round == this) & ~tables.done).any():
                steps.append(self._step())
            rounds.append(self._credited(steps))
        return joined(rounds)

    def _step(self) -> Step:
        tables, self._chosen = self._tables, ((), {})
        before, choosing = tables.copy(), tables.phase == Phase.ROW
        # Tables wait for each other's row choices, so that their hands and histories stay alike.
        self._driver.step(idle=~choosing & choosing.any())
        who, samples = self._chosen
        if samples:
            samples["second_worth"] = self._second_guess(before, who, samples["actions"])
        rewards = (standing(tables) - standing(before)) / BULLHEADS
        return Step(who, samples, rewards, tables.round != before.round)

    def _second_guess(self, before: Tables, who: tuple[Array, ...], moves: Array) -> Array:
        found, tried = np.zeros((len(moves), 2), np.float32), moves[:, 0] != moves[:, 1]
        if tried.any():
            at, seats = (each[tried] for each in who)
            copies, entries = before[at], np.arange(len(at))
            played = self._tables.view(0, at).history.played[entries, copies.turn]
            actions = (copies.hands == played[..., None]).argmax(axis=2)
            actions[entries, seats] = moves[tried, 1]
            seating = self._doubles, self._places[at]
            gained, values = worth(copies, actions, seats, self._learner, *seating, self._rng)
            found[tried] = gained + values * [self._config.gamma, 1]
        return found

    def _credited(self, steps: list[Step]) -> Arrays:
        """A pair's contrast covers one step. Only the move that was made answers for the rest."""
        config, none = self._config, np.zeros(len(self._tables), bool)
        made = [step.samples for step in steps if step.samples]
        credit(steps, none, config.gamma, 0.0)
        first_worth = np.concatenate([samples["returns"] for samples in made])
        credit(steps, none, config.gamma, config.gae_lambda)
        samples = joined(made)
        tried = samples["actions"][:, :1] != samples["actions"][:, 1:]
        contrast = (first_worth - samples.pop("second_worth")) * tried
        paired = samples.pop("weight") * contrast[:, 0]
        later = samples["returns"][:, 0] - first_worth[:, 0]
        credits = np.column_stack([paired + later, -paired]).astype(np.float32)
        return samples | {"credits": credits, "margin_contrast": contrast[:, 1]}

    def act(self, view: View, rng: np.random.Generator) -> Array:
        actions, real = view.legal.argmax(axis=1), view.legal.sum(axis=1) > 1
        if real.any():
            view = view if real.all() else view[real]
            self._chosen = (view.table, view.seat), self._choose(view) | self._riddle(view)
            actions[real] = self._chosen[1]["actions"][:, 0]
        return actions

    def observe(self, view: View) -> None:
        self._learner.observe(view[self._rng.random(len(view)) > _FORGETS])

    def _choose(self, view: View) -> Arrays:
        seen, legal = self._learner.see(view), np.ascontiguousarray(view.legal)
        logits, _, values = self._learner.judge(seen)
        logs = log_softmax(np.where(legal, logits, -np.inf), axis=1)
        first = (logs + self._rng.gumbel(size=logs.shape)).argmax(axis=1)
        second, weight = second_moves(np.exp(logs), legal, first, self._rng)
        actions = np.column_stack([first, second])
        if self._teacher:
            seen["lesson"] = np.asarray(self._teacher.ask("policy", view), np.float32)
        return seen | {
            "legal": legal,
            "actions": actions,
            "log_chances": np.take_along_axis(logs, actions, axis=1),
            "weight": weight,
            "values": values,
        }

    def _riddle(self, view: View) -> Arrays:
        """The clues of a card that the next seat holds, and then of decoys."""
        hands = self._tables.hands[view.table, (view.seat + 1) % view.rules.players]
        entries, held = np.arange(len(view)), np.maximum((hands > 0).sum(axis=1), 1)
        cards = self._rng.integers(1, view.rules.cards + 1, (1 + _DECOYS, len(view)), np.uint8)
        cards[0] = hands[entries, self._rng.integers(held)]
        clues = Clues(view, cards).numbered()[:, 0]
        return {"clues": np.ascontiguousarray(clues), "unseen": view.unseen[entries, cards].T}


def _double(entrant: Entrant) -> Entrant | None:
    """To choose rows in turns that never happen, if that cannot confuse it. It observes none."""
    unharmed = entrant.stateless or isinstance(entrant.agent, Master | Styles)
    return Entrant(entrant.name, entrant) if unharmed else None
