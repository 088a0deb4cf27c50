"""The `nimmt-train` command."""

import ctypes
import platform
import shlex
import subprocess
import sys
import tomllib
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

import nimmt_training
from nimmt_agents import evaluate, experiments
from nimmt_env import Rules
from nimmt_training.config import Config
from nimmt_training.exploit import best_response
from nimmt_training.league_training import require_trainer
from nimmt_training.presets import read_settings
from nimmt_training.runs import checkpoint
from nimmt_training.runs.folder import at_origin
from nimmt_training.trainer import agent_of

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def nimmt_train(
    config: Annotated[
        str | None,
        typer.Argument(
            help="A TOML file, or a preset: quickstart, league, jax, master, champion, selfplay."
        ),
    ] = None,
    run: Annotated[
        Path | None, typer.Option(help="The run's folder. Default: the next free runs/N.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --run.")] = False,
    opponents: Annotated[
        list[str] | None, typer.Option(help="Once, or once for each other seat. Default: greedy.")
    ] = None,
    exploit: Annotated[
        str | None, typer.Option(help="Train a best response to this agent; report its margin.")
    ] = None,
    steps: Annotated[
        float | None, typer.Option(metavar="INTEGER", help="Stop after this many steps in all.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="Stop after this long in all.")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the deals and the weights.")] = None,
    seeds: Annotated[
        int | None, typer.Option(help="Train this many runs, and draw one curve across them.")
    ] = None,
    players: Annotated[int | None, typer.Option(help="Players at the table.")] = None,
    variant: Annotated[
        str | None, typer.Option(help=f"One of: {', '.join(Rules.variants())}. Or house.py:Class.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", help="Any setting or rule, as name=value.")
    ] = None,
    callback: Annotated[
        list[str] | None, typer.Option(help="A function to call after each update: file.py:name.")
    ] = None,
) -> None:
    """Train a bot with PPO, and export it as an agent."""
    if resume and run is None:
        raise ValueError("Say which run to resume, as in --run runs/1.")
    if exploit and opponents:
        raise ValueError("--exploit names the opponent itself: leave out --opponents.")
    run = run or next(path for n in count(1) if not (path := Path("runs", str(n))).exists())
    run = run.expanduser()

    flags = {"opponents": [exploit] if exploit else opponents or None, "seed": seed}
    given = flags | {"steps": steps, "minutes": minutes, "players": players, "variant": variant}
    changes = dict(map(_setting, settings or [])) | {
        k: v for k, v in given.items() if v is not None
    }
    written = read_settings(config) if config else {}
    if exploit:
        written.pop("league", None)  # a best response plays against that agent alone
    begun = checkpoint.seed_folders(run) if resume else []
    if resume:
        so_far = [checkpoint.load(folder)[0] for folder in begun or [run]]
        base = so_far[0].config
    else:
        so_far, base = [], best_response(exploit, written | changes) if exploit else Config()
    chosen = base.updated(written).updated(changes)
    require_trainer(chosen)

    out = experiments.console()
    out.print(f"Training in {run}: {experiments.describe(chosen.rules)}.", soft_wrap=True)
    if opponents and chosen.league:
        out.print(
            f"It trains against its league ({', '.join(chosen.league)}), and is only evaluated "
            'against --opponents. To train against those alone, add --set "league={}".',
            soft_wrap=True,
        )
    how: dict[str, Any] = {"resume": resume, "progress": True, "callback": callback}
    try:
        if begun or seeds not in (None, 1):
            agents = nimmt_training.train_seeds(run, chosen, seeds, **how)
        else:
            agents = [nimmt_training.train(run, chosen, **how)]
    except KeyboardInterrupt:
        out.print(_stopped(run, exploit, seeds), soft_wrap=True)
        raise
    if len(so_far) == len(agents) and all(replace(r, config=chosen).progress == 1 for r in so_far):
        out.print(
            f"Nothing was left to train after {so_far[0].steps:,} steps and "
            f"{so_far[0].seconds / 60:.1f} minutes. To go on, give a larger total with --steps or "
            "--minutes.",
            soft_wrap=True,
        )
    out.print(_ended(run, agents, chosen.rules), soft_wrap=True)
    for folder in (checkpoint.seed_folders(run) or [run]) if exploit else ():
        _report_gain(folder.absolute())


def _ended(run: Path, agents: list[Any], rules: Rules) -> str:
    curve = run / checkpoint.CURVE
    if len(agents) == 1:
        return f"The bot is {agents[0]}, and its learning curve {curve}."
    own = {k: v for k, v in experiments.as_typed(rules).items() if v != str(getattr(Rules, k))}
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in own.items()]
    command = _as_typed(["nimmt", "compare", *map(str, agents), "vs", "heuristic", *flags])
    return f"The learning curve across the seeds is {curve}. To compare the bots: {command}"


def _report_gain(folder: Path) -> None:
    run, out = checkpoint.load(folder)[0], experiments.console()
    with at_origin(folder, run):
        config, agent = run.config, agent_of(folder, run.config, Path.cwd())
        deals = 10 * config.evaluate_deals
        result = evaluate(agent, config.opponents, deals, rules=config.rules, progress=True)
    out.print(*experiments.sheets(result))
    gain = f"{-result.margin:+.2f} ± {result.margin_ci:.2f} a round"
    if config.rules.cooperative:
        out.print(f"With the best partner found, the team gains {gain} on the buffalo.")
    else:
        out.print(f"The best response gains {gain}.")


def _stopped(run: Path, exploit: str | None, seeds: int | None = None) -> str:
    if not ((run / checkpoint.CHECKPOINT).exists() or checkpoint.seed_folders(run)):
        return "Stopped before training began."
    words = ["nimmt-train", "--run", str(run), "--resume"]
    words += [*["--exploit", str(exploit)] * bool(exploit), *["--seeds", str(seeds)] * bool(seeds)]
    return f"Stopped. To go on: {_as_typed(words)}"


def _as_typed(words: list[str]) -> str:
    """The Command Prompt of Windows knows no single quotes."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--set takes name=value, as in --set epochs=3, but got {text!r}.")
    if name.strip() == "bullheads":
        return "bullheads", experiments.card_values(value)
    try:
        return name.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name.strip(), value


def _keep_freed_memory() -> None:
    """glibc hands large blocks back at once, and faulting them in again slows every update."""
    if platform.libc_ver()[0] == "glibc":
        libc, trim_threshold, mmap_max = ctypes.CDLL(None), -1, -4
        libc.mallopt(trim_threshold, 2**31 - 1)
        libc.mallopt(mmap_max, 0)


def main() -> None:
    _keep_freed_memory()
    experiments.run(app)
