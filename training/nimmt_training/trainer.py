"""Beginning a run in its folder, and going on with it."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from nimmt_agents.experiments import Progress, house_rule, require_same_agents
from nimmt_env import Lineup, load_agent
from nimmt_training import user_code
from nimmt_training.callbacks import Callback
from nimmt_training.config import DERIVED, Config
from nimmt_training.league import refuse_held_out, rules_by_spec
from nimmt_training.league_training import LeagueTraining
from nimmt_training.runs import checkpoint
from nimmt_training.runs.checkpoint import Run
from nimmt_training.runs.evaluations import draw_curve
from nimmt_training.runs.folder import at_origin, origins, require_unused, resumable
from nimmt_training.runs.loop import Loop
from nimmt_training.runs.outputs import Outputs
from nimmt_training.runs.signals import defer_signals

# What a resumed run may change: none of these alters the meaning of what it has learnt.
_ADJUSTABLE = (
    "steps",
    "minutes",
    "threads",
    "device",
    "evaluate_every",
    "checkpoint_every",
    "keep_every",
)


def train(
    run: str | os.PathLike[str],
    config: Config | None = None,
    *,
    resume: bool = False,
    progress: bool = False,
    callback: Callback | Sequence[Callback] | None = None,
) -> Any:
    """Train in the folder `run`, and return the agent, for `load_agent` or the arena.

    That is the path of its file. For a module of your own it is a spec that names your code too,
    or the agent itself if that code was given as an object.

    With `resume`, go on from its checkpoint; `config` may then change only the run's length, where
    it runs and how often it reports. Ctrl-C and SIGTERM save a checkpoint before they take effect.
    """
    folder, callbacks = Path(run).expanduser(), user_code.callbacks(callback)
    if not resume:
        begin(folder, config or Config())
    checkpoint.require(folder)
    with defer_signals() as signals, resumable(folder) as held:
        record, arrays = checkpoint.load(folder)
        record.config = adjusted(folder, record.config, config)
        record.origins, place = record.origins or origins(folder), folder.absolute()
        with at_origin(place, record), ExitStack() as stack:
            config = record.config
            held.require_plan(record.rule, house_rule(config.rules))
            training = stack.enter_context(closing(LeagueTraining(config, record.steps)))
            require_same_agents(held, rules_by_spec(config), begun=record.steps > 0)
            try:
                training.restore(arrays)
                _require_same_code(place / checkpoint.AGENT, config)
            except (KeyError, ValueError, RuntimeError) as error:
                raise ValueError(
                    f"Cannot resume from the checkpoint in {folder}: {error}"
                ) from error
            shown = Progress("Train", progress)
            with Outputs(place, shown.say) as outputs:
                Loop(record, training, held, outputs, shown).train(callbacks, signals)
                if not signals:
                    _save_model(outputs, record, training.learner.model)
                    draw_curve(outputs, config, record.evaluations, "the bot")
            origin = Path.cwd()
    return agent_of(folder, config, origin)


def begin(folder: Path, config: Config) -> None:
    """Write a run's first checkpoint. A bad config is refused before the folder is made."""
    require_unused(folder)
    with Lineup() as lineup:
        opponents = lineup.opponents(config.opponents, config.rules)
        for opponent in () if config.league else opponents:
            refuse_held_out(opponent)
    if config.code:  # a small update shows most faults in the user's code
        small = replace(config, league={"self": 1}, tables=4, rollout=10, threads=1, device="cpu")
        with closing(LeagueTraining(small)) as trial:
            trial.update()
            trial.agent(), trial.state()
    with closing(LeagueTraining(config)) as training, resumable(folder):
        require_unused(folder)
        run = Run(training.config, origins=origins(folder), rule=house_rule(config.rules))
        checkpoint.save(folder / checkpoint.CHECKPOINT, run, training.state())


def adjusted(folder: Path, stored: Config, given: Config | None) -> Config:
    if given is None:
        return stored
    old, new = stored.to_dict(), given.to_dict()
    for name in (name for name in old if name not in _ADJUSTABLE and new[name] != old[name]):
        if name not in DERIVED or new[name] is not None:
            raise ValueError(
                f"The run in {folder} has {name}={getattr(stored, name)!r}, which a resume "
                f"cannot change. It may change only: {', '.join(_ADJUSTABLE)}."
            )
    kept = {name: getattr(given, name) for name in _ADJUSTABLE}
    return replace(stored, rules=given.rules, **given.code, **kept)  # they may hold a house rule


def _require_same_code(agent: Path, config: Config) -> None:
    """Or the weights would pass, in a new agent file, as having been trained with other code."""
    if config.agent_code and agent.exists():
        try:
            load_agent(agent, **config.agent_code)
        except ValueError as error:
            remedy = f"To go on with the code as it now is, delete {agent.name}."
            raise ValueError(f"{error} {remedy}") from error


def _save_model(outputs: Outputs, run: Run, module: Any) -> None:
    if module is not None and run.config.policy in ("mlp", "shared", "entity"):
        from nimmt_training.sb3.run_model import zipped

        outputs.write_bytes(checkpoint.MODEL, zipped(module, run.config, run.steps))


def agent_of(folder: Path, config: Config, origin: Path) -> Any:
    """Files of code are named as from the current folder, and not the one that the run began in."""
    path = folder / checkpoint.AGENT
    code = config.agent_code
    for setting, spec in code.items():
        if isinstance(spec, str) and user_code.file_of(spec) and origin != Path.cwd():
            code[setting] = str(origin / Path(spec).expanduser())
    if not all(isinstance(spec, str) and "," not in spec for spec in code.values()):
        return load_agent(path, **code)
    return "".join([str(path), *(f",{k}={spec}" for k, spec in code.items())]) if code else path
