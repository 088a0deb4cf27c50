"""Records as the arrays that an env would have given, for imitation and offline learning."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nimmt_env.encodings.actions import action_encoding
from nimmt_env.encodings.observations import encoder
from nimmt_env.encodings.pieces import Encoder
from nimmt_env.encodings.rewards import Reward, reward_function
from nimmt_env.play.driver import Outcome
from nimmt_env.play.tables import Tables, View
from nimmt_env.plumbing import Array
from nimmt_env.records.lines import Source
from nimmt_env.records.parsing import Record, read_records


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
) -> Iterator[Transition]:
    """Every step of every game in a file. The options are the envs'. A bad game gives no step."""
    observing, encoding = encoder(observation), action_encoding(actions)

    def look(tables: Tables) -> tuple[View, Array, Array]:
        seats = np.arange(tables.rules.players)
        view, dtype = tables.view(seats, seats * 0), observing.space(tables.rules).dtype
        return view, np.ascontiguousarray(observing.encode(view), dtype), encoding.mask(view)

    for record in read_records(path, skip_bad=skip_bad):
        tables, rewarding = record.start(), reward_function(reward, record.rules)
        view, obs, mask = look(tables)
        for slots in record.actions:
            deciding, action = view.deciding, encoding.from_slots(slots, view)
            outcome = Outcome(record.rules, tables.step(slots[None]), tables.scores, tables.done)
            rewards, done = np.asarray(rewarding(outcome), np.float32)[0], tables.done.item()
            view, *after = look(tables)
            copies = after[0].copy(), after[1].copy()  # the caller may write into what it gets
            yield Transition(obs, mask, deciding, action, rewards, *copies, done, record)
            obs, mask = after
