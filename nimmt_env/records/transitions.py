"""Records as the arrays that an env would have given, for imitation and offline learning."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from math import prod
from typing import Any, NamedTuple

import numpy as np

from nimmt_env.encodings.actions import action_encoding
from nimmt_env.encodings.observations import encoder
from nimmt_env.encodings.pieces import Encoder
from nimmt_env.encodings.rewards import Reward, reward_function
from nimmt_env.engine.rules import Rules
from nimmt_env.play.driver import Outcome
from nimmt_env.play.tables import Tables, View
from nimmt_env.plumbing import Array
from nimmt_env.records.lines import RecordError, Source
from nimmt_env.records.parsing import Found, read_batches, without_errors
from nimmt_env.records.record import Record

_HELD = 2**22  # numbers in the observations of the games that are replayed together


@dataclass(frozen=True, eq=False)
class Transition:
    """One step of one game, for every player."""

    obs: Array  # players, features
    mask: Array  # players, actions: bool
    deciding: Array  # players: bool. The others' one legal action is wait
    action: Array  # players
    reward: Array  # players
    next_obs: Array
    next_mask: Array
    done: bool  # the game has ended
    record: Record  # the game, for its rules, names and final scores


def read_transitions(
    path: Source,
    *,
    observation: str | Encoder = "features",
    actions: str = "slot",
    reward: str | Reward | None = None,
    skip_bad: bool = False,
    variant: Any = None,
) -> Iterator[Transition]:
    """Every step of every game in a file. The options are the envs'. A bad game gives no step.

    `variant` names any house rules, as in `read_records`.
    """
    replay = _Replay(observation, actions, reward)
    with closing(read_batches(path, variant)) as found:
        runs = chain.from_iterable(map(replay.runs, found))
        yield from without_errors(chain.from_iterable(map(replay.in_order, runs)), skip_bad)


class _Step(NamedTuple):
    """Of the games that have not ended before it."""

    lines: dict[int, int]  # by table: where it is in the others
    arrays: tuple[Array, ...]  # the first fields of a Transition
    done: list[bool]


def _transitions(record: Record, table: int, steps: Iterable[_Step]) -> Iterator[Transition]:
    """With copies, since a caller may write into what it gets, or keep only a few."""
    for lines, arrays, done in islice(steps, len(record.actions)):
        line = lines[table]
        fields: list[Any] = [*[array[line].copy() for array in arrays], done[line], record]
        yield Transition(*fields)


class _Replay:
    def __init__(self, observation: str | Encoder, actions: str, reward: str | Reward | None):
        self._encoder, self._encoding = encoder(observation), action_encoding(actions)
        self._reward, self._space = reward, cache(self._encoder.space)

    def runs(self, batch: list[Found]) -> Iterator[list[Found]]:
        """A batch in runs whose steps can be held. A longer game is alone, and none are held."""
        run: list[Found] = []
        held = 0
        for each in batch:
            size = 0
            if isinstance(each, Record):
                size = each.actions.size * prod(self._space(each.rules).shape)
            if run and held + size > _HELD:
                yield run
                run, held = [], 0
            run.append(each)
            held += size
        yield run

    def in_order(self, run: list[Found]) -> Iterator[Transition | RecordError]:
        alike: dict[Rules, list[Record]] = defaultdict(list)
        for each in run:
            if isinstance(each, Record):
                alike[each.rules].append(each)
        games: dict[Record, Iterator[Transition]] = {}
        for records in alike.values():
            steps = self._in_step(records) if len(records) == 1 else list(self._in_step(records))
            games |= {each: _transitions(each, table, steps) for table, each in enumerate(records)}
        for each in run:
            yield from games[each] if isinstance(each, Record) else [each]

    def _in_step(self, records: list[Record]) -> Iterator[_Step]:
        tables, actions = Record.start_all(records)
        tables.numbers = np.zeros(len(tables), int)
        rules, rewarding = tables.rules, reward_function(self._reward, tables.rules)
        live = np.arange(len(tables))
        view, obs, mask = self._look(tables, live)
        for slots in actions:
            chosen = self._encoding.from_slots(slots[live].T.ravel(), view)
            deciding, action = (_by_table(each, len(live)) for each in (view.deciding, chosen))
            scored, done = tables.step(slots)[live], tables.done[live]
            rewards = np.array(rewarding(Outcome(rules, scored, tables.scores[live], done)), "f4")
            view, *after = self._look(tables, live)
            lines = {table: line for line, table in enumerate(live.tolist())}
            yield _Step(lines, (obs, mask, deciding, action, rewards, *after), done.tolist())
            obs, mask = after
            if done.any():
                view = view[np.tile(~done, rules.players)]
                live, obs, mask = live[~done], obs[~done], mask[~done]

    def _look(self, tables: Tables, live: Array) -> tuple[View, Array, Array]:
        """Of every seat at the `live` tables. The arrays are (tables, players, ...)."""
        players, dtype = tables.rules.players, self._space(tables.rules).dtype
        view = tables.view(np.arange(players).repeat(len(live)), np.tile(live, players))
        obs, mask = np.asarray(self._encoder.encode(view), dtype), self._encoding.mask(view)
        return view, _by_table(obs, len(live)), _by_table(mask, len(live))


def _by_table(values: Array, tables: int) -> Array:
    """Of a View that lists its entries seat by seat, which is the quickest to make."""
    return values.reshape(-1, tables, *values.shape[1:]).swapaxes(0, 1).copy()
