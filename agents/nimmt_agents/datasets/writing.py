"""Making a data set: of games that agents play, or of recorded ones."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from nimmt_agents.datasets import sources
from nimmt_agents.datasets.encodings import Encodings
from nimmt_agents.evaluation.entries import Spec
from nimmt_agents.evaluation.runner import File, Runner
from nimmt_agents.evaluation.uncopyable import require_new_deals
from nimmt_agents.evaluation.wording import as_fields
from nimmt_agents.resuming.folder import code_digests
from nimmt_env import (
    Encoder,
    Outcome,
    Record,
    Rules,
    action_encoding,
    encoder,
    read_records,
    reward_function,
)
from nimmt_env.plumbing import (
    Array,
    digests,
    listed,
    once_each,
    plural,
    require_extra,
    revised,
    whole,
)

Reward = str | Callable[[Outcome], Array] | None
MAX_GAMES = 100_000_000
_OPTIONS = "rules", "observation", "actions", "reward", "progress"


@dataclass(frozen=True)
class Dataset:
    """What a finished folder holds."""

    __module__ = "nimmt_agents"  # for pickles
    folder: Path
    games: int
    shards: int
    decisions: int


def write_dataset(
    folder: File,
    agents: Spec | Sequence[Spec],
    games: int = 10_000,
    seed: int = 0,
    *,
    rules: Rules | None = None,
    observation: str | Encoder = "features",
    actions: str = "slot",
    reward: Reward = None,
    progress: bool = False,
    **fields: Any,
) -> Dataset:
    """Write every decision of `agents` as Parquet shards, or go on from those in `folder`.

    In game g, seat s has the agent at index (g + s) % len(agents). The encodings are the envs'.
    """
    require_extra("data", "pyarrow")
    from nimmt_agents.datasets.shards import fill

    rules = revised(Rules, rules, fields, ["games", "seed", *_OPTIONS])
    encodings, out = Encodings(rules, observation, actions, reward), Path(folder).absolute()
    games, seed = whole("games", games, 1, MAX_GAMES), whole("seed", seed, 0)
    if not (specs := listed(agents)):
        raise ValueError("Give one or more agents.")
    with Runner(seed, rules=rules) as runner:
        entries = once_each(specs, runner.enter_rival)
        require_new_deals(sources.uncopyable_seats(entries, rules, seed, range(games)))
        source = {
            "agents": [each.name for each in entries],
            "agent_files": {each.name: code_digests(each) for each in entries},
            "seed": seed,
            "games": games,
        }
        play = partial(sources.played, entries, rules, seed)
        return Dataset(out, games, *fill(out, source, encodings, play, progress, entries))


def records_to_dataset(
    folder: File,
    records: File | Sequence[File],
    *,
    rules: Rules | None = None,
    observation: str | Encoder = "features",
    actions: str = "slot",
    reward: Reward = None,
    skip_bad: bool = False,
    progress: bool = False,
    **fields: Any,
) -> Dataset:
    """As `write_dataset`, of the games in record files, which are all checked first.

    With `rules` or any of its fields, only the games under just those rules are taken. Their
    `variant` also names the house rule that the records need.
    """
    require_extra("data", "pyarrow")
    from nimmt_agents.datasets.shards import fill

    wanted = revised(Rules, rules, fields, ["skip_bad", *_OPTIONS]) if rules or fields else None
    # Refuse a typo before the reading. An encoder is not yet asked about rules, which are unknown.
    _ = encoder(observation), action_encoding(actions), reward_function(reward, Rules())
    paths, out = [os.fspath(each) for each in listed(records)], Path(folder).absolute()
    for path in (path for path in paths if not Path(path).is_file()):
        raise ValueError(f"There is no record file {path}. Check the path.")
    contents = [*map(digests(paths).get, paths)]
    for path in (path for n, path in enumerate(paths) if contents[n] in contents[:n]):
        warnings.warn(f"{path} repeats an earlier file, so its games count twice.", stacklevel=2)
    rules, games = _survey(paths, wanted, skip_bad)
    encodings = Encodings(rules, observation, actions, reward)
    source = {"record_files": contents, "games": games}
    stream, sizes = enumerate(_quietly(paths, rules)), _sizes(paths)

    def replay(numbers: range) -> AbstractContextManager[sources.Games]:
        later = (record for number, record in stream if number >= numbers.start)
        chosen = list(islice(later, len(numbers)))
        if len(chosen) < len(numbers) or sizes != _sizes(paths):
            raise ValueError("The record files have changed. Start anew when their writers end.")
        return nullcontext(sources.replayed(chosen, numbers))

    return Dataset(out, games, *fill(out, source, encodings, replay, progress))


def _sizes(paths: Sequence[str]) -> list[int]:
    return [Path(path).stat().st_size for path in paths]


def _survey(paths: Sequence[str], wanted: Rules | None, skip_bad: bool) -> tuple[Rules, int]:
    """The data set's rules, and the number of its games."""
    read = partial(read_records, skip_bad=skip_bad, variant=wanted and wanted.variant)
    found = Counter(each.rules for path in paths for each in read(path))
    if not found:
        raise ValueError("The record files hold no games.")
    rules = wanted or next(iter(found))
    if not found[rules] or (not wanted and len(found) > 1):
        kinds = (f"{plural(n, 'game')} with {as_fields(each)}" for each, n in found.most_common(10))
        raise ValueError(
            f"A data set has one set of rules, and the records hold {'; '.join(kinds)}. "
            "Give the rules of the games to take, with every field that is listed for them."
        )
    if others := found.total() - found[rules]:
        warnings.warn(f"Left out {plural(others, 'game')} under other rules.", stacklevel=3)
    return rules, found[rules]


def _quietly(paths: Sequence[str], rules: Rules) -> Iterator[Record]:
    """The games under these rules. The survey has told of the bad ones."""
    read = partial(read_records, skip_bad=True, variant=rules.variant)
    records = (each for path in paths for each in read(path))
    while True:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            batch = list(islice(records, 100))
        if not batch:
            return
        yield from (record for record in batch if record.rules == rules)
