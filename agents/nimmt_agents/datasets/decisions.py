"""Playing a shard's games through, into a table with a row for each decision."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from nimmt_agents.datasets.encodings import Encodings
from nimmt_agents.datasets.sources import Games
from nimmt_agents.evaluation.progress import Meter, share_done
from nimmt_env import Outcome, View
from nimmt_env.plumbing import Array


def decisions(games: Games, encodings: Encodings, meter: Meter) -> pa.Table:
    """In the order of game, seat and time."""
    tables = games.tables
    notes, earned = _follow(games, encodings, meter)
    order = np.lexsort([np.concatenate(notes[name]) for name in ("seat", "table")])
    places = np.split(order.argsort(), np.cumsum([len(each) for each in notes["seat"]])[:-1])
    rows = {name: _scattered(notes.pop(name), places) for name in list(notes)}
    table, seat = rows["table"], rows["seat"]
    done = np.append((table[1:] != table[:-1]) | (seat[1:] != seat[:-1]), True)
    to_go = earned[table, seat] - rows["earned"]
    known = ~np.isnan(rows["probs"].sum(axis=1))
    names = pa.array([_text(name) for name in games.names.ravel()], pa.string())
    return pa.table(
        {
            "game": tables.numbers[table].astype(np.int64),
            "seat": seat.astype(np.int16),
            "agent": names.take(table * tables.rules.players + seat),
            "round": rows["round"].astype(np.int32),
            "turn": rows["turn"].astype(np.int16),
            "observation": _vectors(rows["observation"]),
            "mask": _vectors(rows["mask"]),
            "action": rows["action"].astype(np.int64),
            "reward": (to_go - np.roll(to_go, -1) * ~done).astype(np.float32),
            "return": to_go.astype(np.float32),
            "probabilities": _vectors_at(known, rows["probs"][known]),
            "done": done,
            "final_observation": _vectors_at(
                done, encodings.observe(tables.view(seat[done], table[done]))
            ),
        }
    )


def _follow(
    games: Games, encodings: Encodings, meter: Meter
) -> tuple[dict[str, list[Array]], Array]:
    """Each step's decisions, and the (tables, players) rewards of the whole games."""
    tables, notes = games.tables, defaultdict(list)
    earned = np.zeros(games.names.shape)
    while (live := ~tables.done).any():
        seat, table = np.nonzero(tables.deciding.T)  # a View is quickest made seat by seat
        where = table, seat
        view, step = tables.view(seat, table), next(games.steps)
        mask = encodings.actions.mask(view)
        probs = np.full(mask.shape, np.nan, np.float32)
        if step.probs is not None:
            probs = _by_action(step.probs[where], view, encodings)
        for name, values in {
            "table": table,
            "seat": seat,
            "round": view.round,
            "turn": view.turn,
            "mask": mask,
            "action": encodings.actions.from_slots(step.slots[where], view),
            "probs": probs,
            "earned": earned[where],
            "observation": encodings.observe(view),
        }.items():
            notes[name].append(values)
        outcome = Outcome(
            tables.rules, step.bullheads[live], tables.scores[live], tables.done[live]
        )
        rewards = np.asarray(encodings.reward(outcome), np.float32)
        if rewards.shape != (shape := earned[live].shape):
            raise ValueError(f"The reward must have shape {shape}, not {rewards.shape}.")
        if not np.isfinite(rewards).all():
            raise ValueError("The reward gave NaN or infinity. It must give finite numbers.")
        earned[live] += rewards
        meter.show(share_done(tables) * len(tables))
    return notes, earned


def _scattered(parts: list[Array], places: list[Array]) -> Array:
    whole = np.empty((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype)
    for part, place in zip(parts, places, strict=True):
        whole[place] = part
    return whole


def _by_action(probs: Array, view: View, encodings: Encodings) -> Array:
    """(N, slots) in the data set's action encoding."""
    actions = encodings.action_numbers(view)
    spread = np.zeros((len(view), int(encodings.actions.space(view.rules).n)), np.float32)
    spread[np.nonzero(view.legal)[0], actions[view.legal]] = probs[view.legal]
    return spread


def _text(name: str | None) -> str | None:
    """A file's name or a JSON string can hold half a character, which UTF-8 cannot."""
    return name and name.encode(errors="backslashreplace").decode()


def _vectors(values: Array) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])


def _vectors_at(present: Array, values: Array) -> pa.Array:
    """With null elsewhere. Not all readers of Parquet take a null in a list of fixed size."""
    offsets = np.append(0, present.cumsum() * values.shape[1]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, values.ravel(), mask=pa.array(~present))
