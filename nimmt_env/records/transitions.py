"""Records as the arrays that an env would have given, for imitation and offline learning."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nimmt_env.encodings.actions import SlotActions, make_actions
from nimmt_env.encodings.observations import Encoder, make_encoder
from nimmt_env.encodings.rewards import Outcome, Reward, make_reward
from nimmt_env.engine.branchless import Array
from nimmt_env.engine.core import Engine
from nimmt_env.play.view import View
from nimmt_env.records.lines import Source
from nimmt_env.records.parsing import Record, read_records, rerun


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
    encoder = make_encoder(observation)
    for record in read_records(path, skip_bad=skip_bad):
        rules, engine = record.rules, rerun(record)
        encoding, rewarding = make_actions(actions, rules), make_reward(reward, rules)
        obs, mask = _look(engine, encoder, encoding)
        for slots in record.actions:
            deciding = engine.state.deciding[:, 0].copy()
            action = encoding.from_slots(slots, engine.state.hands[: rules.players, :, 0])
            scored, done = engine.step(slots[None])
            outcome = Outcome(rules, scored, engine.state.scores.T.copy(), done)
            rewards = np.asarray(rewarding(outcome), np.float32)[0]
            after = _look(engine, encoder, encoding)
            copies = after[0].copy(), after[1].copy()  # the caller may write into what it gets
            yield Transition(obs, mask, deciding, action, rewards, *copies, done.item(), record)
            obs, mask = after


def _look(engine: Engine, encoder: Encoder, encoding: SlotActions) -> tuple[Array, Array]:
    seats = np.arange(engine.rules.players)
    view = View(engine.state, seats, np.zeros_like(seats))
    obs = np.ascontiguousarray(encoder.encode(view), encoder.space(engine.rules).dtype)
    return obs, encoding.mask(engine.legal()[0], view.hand)
