"""The two games as OpenSpiel knows them. They differ only in how a turn's cards are committed."""

from functools import partial
from typing import Any

import pyspiel

from nimmt_env.engine import naming
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.variants import game_of
from nimmt_env.openspiel import dealing, observer, sizes
from nimmt_env.openspiel.node import Node
from nimmt_env.openspiel.snapshots import stepper_of
from nimmt_env.openspiel.states import SimultaneousState, State
from nimmt_env.plumbing import flag, revised

_OPTIONAL = "rounds", "target"  # OpenSpiel has no None, so 0 leaves these out
_MEMOIZED = 5.3  # a tree with up to ten to this power of endings is kept as it is walked


def _parameters(rules: Rules) -> dict[str, Any]:
    """OpenSpiel has no lists either, so the cards' values are a text such as "1;1;2"."""
    plain = {name: value or 0 for name, value in vars(rules).items()}
    return plain | {"bullheads": ";".join(map(str, rules.bullheads or ()))}


def _rules(parameters: dict[str, Any]) -> Rules:
    """A game's string may have been stored, so it runs no code either."""
    fields = parameters | {name: None for name in _OPTIONAL if parameters[name] == 0}
    if values := fields.pop("bullheads", ""):
        fields["bullheads"] = [int(n) if n.isdecimal() else n for n in values.split(";")]
    return Rules.from_dict(fields)


def _game_type(simultaneous: bool, rules: Rules) -> pyspiel.GameType:
    kinds = pyspiel.GameType
    return kinds(
        short_name="python_nimmt" if simultaneous else "python_nimmt_turns",
        long_name="Python 6 nimmt!" if simultaneous else "Python 6 nimmt!, seat by seat",
        dynamics=kinds.Dynamics.SIMULTANEOUS if simultaneous else kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=10,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=rules.last_round == 1,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_parameters(Rules()),
    )


class Game(pyspiel.Game):
    """`python_nimmt_turns`."""

    simultaneous = False

    def __init__(self, parameters: dict[str, Any]) -> None:
        self.rules = rules = _rules(parameters)
        parameters = {k: value for k, value in parameters.items() if value or k != "bullheads"}
        sizes.require_playable(rules)
        commitments = 1 if self.simultaneous else rules.players  # and each card may need a row
        info = pyspiel.GameInfo(
            num_distinct_actions=game_of(rules).actions,
            max_chance_outcomes=rules.deck,
            num_players=rules.players,
            min_utility=-sizes.most_bullheads(rules),
            max_utility=sizes.most_bullheads(rules),
            utility_sum=0.0,
            max_game_length=sizes.most_rounds(rules)
            * rules.hand_size
            * (commitments + rules.players),
        )
        super().__init__(_game_type(self.simultaneous, rules), info, parameters)
        root = Node(stepper_of(rules))
        self._root = root.memoized() if sizes.log_endings(rules) <= _MEMOIZED else root

    def new_initial_state(self) -> State:
        return (SimultaneousState if self.simultaneous else State)(self, self._root)

    def max_chance_nodes_in_history(self) -> int:
        return sizes.most_rounds(self.rules) * dealing.size(self.rules)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> observer.Observer:
        if not isinstance(iig_obs_type, pyspiel.IIGObservationType):  # C++ may pass params first
            params = params or iig_obs_type
            iig_obs_type = pyspiel.IIGObservationType(perfect_recall=False)
        if params:
            raise ValueError(f"The observer takes no parameters, but got {params}.")
        return observer.Observer(self.rules, iig_obs_type)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(load_game, simultaneous=self.simultaneous), (self.rules,)


class SimultaneousGame(Game):
    """`python_nimmt`."""

    simultaneous = True


def load_game(rules: Rules | None = None, *, simultaneous: bool = False, **fields: Any) -> Game:
    """`python_nimmt_turns`, or `python_nimmt`, for `rules` or its fields."""
    rules = revised(Rules, rules, fields, ["rules", "simultaneous"])
    name = _game_type(flag("simultaneous", simultaneous), rules).short_name
    sizes.require_playable(rules)
    naming.prefer(rules.variant)  # only its name passes through OpenSpiel
    return pyspiel.load_game(name, _parameters(rules))


def a_game(game: object) -> Game:
    if not isinstance(game, Game):
        raise TypeError(f"The game must be python_nimmt or python_nimmt_turns, but got {game}.")
    return game


# Classes, since the registry frees a function after Python has ended, which aborts the process.
for _kind in (SimultaneousGame, Game):
    pyspiel.register_game(_game_type(_kind.simultaneous, Rules()), _kind)
