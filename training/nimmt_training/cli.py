"""The `nimmt-train` command."""

import ctypes
import platform
import shlex
import tomllib
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from nimmt_agents import evaluate
from nimmt_agents.cli import common
from nimmt_agents.evaluation import report, wording
from nimmt_agents.neural.reading import fits
from nimmt_env import Rules
from nimmt_training.runs import checkpoint
from nimmt_training.runs.config import Config, read_settings

_EXTRA = ("torch", "sb3_contrib", "tensorboard", "filelock", "threadpoolctl")

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def nimmt_train(
    config: Annotated[
        str | None, typer.Argument(help="A TOML file, or a preset: quickstart, champion, selfplay.")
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
    steps: Annotated[int | None, typer.Option(help="Stop after this many steps in all.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Stop after this long in all.")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the deals and the weights.")] = None,
    players: Annotated[int | None, typer.Option(help="Players at the table.")] = None,
    variant: Annotated[
        str | None, typer.Option(help=f"One of: {', '.join(Rules.variants())}.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", help="Any setting or rule, as name=value.")
    ] = None,
) -> None:
    """Train a bot with MaskablePPO, and export it as an agent that plays without torch."""
    if not all(find_spec(name) for name in _EXTRA):
        raise ValueError("Training needs this project's `train` extra: pip install '.[train]'.")
    if resume and run is None:
        raise ValueError("Say which run to resume, as in --run runs/1.")
    if exploit and opponents:
        raise ValueError("--exploit names the opponent itself: leave out --opponents.")
    run = run or next(path for n in count(1) if not (path := Path("runs", str(n))).exists())

    flags = {"opponents": [exploit] if exploit else opponents or None, "seed": seed}
    given = flags | {"steps": steps, "minutes": minutes, "players": players, "variant": variant}
    changes = dict(map(_setting, settings or [])) | {
        k: v for k, v in given.items() if v is not None
    }
    written = read_settings(config) if config else {}
    if resume:
        so_far = checkpoint.load(run)[0]
    else:
        so_far = checkpoint.Run(_best_response(written | changes) if exploit else Config())
    chosen = so_far.config = so_far.config.updated(written).updated(changes)

    from nimmt_training.runs.trainer import train

    out = common.console()
    out.print(f"Training in {run}: {wording.describe(chosen.rules)}.", soft_wrap=True)
    try:
        agent = train(run, chosen, resume=resume, progress=True)
    except KeyboardInterrupt:
        out.print(_stopped(run, exploit), soft_wrap=True)
        raise typer.Exit(130) from None
    if so_far.progress == 1:
        out.print(
            f"Nothing was left to train after {so_far.steps:,} steps and {so_far.seconds / 60:.1f} "
            "minutes. To go on, give a larger total with --steps or --minutes.",
            soft_wrap=True,
        )
    out.print(
        f"The bot is {agent}, and its learning curve {run / checkpoint.CURVE}.", soft_wrap=True
    )
    if exploit:
        deals = 10 * chosen.evaluate_deals
        result = evaluate(agent, exploit, deals, rules=chosen.rules, progress=True)
        out.print(*report.sheets(result))
        out.print(
            f"The best response gains {-result.margin:+.2f} ± {result.margin_ci:.2f} a round."
        )


def _stopped(run: Path, exploit: str | None) -> str:
    if not (run / checkpoint.CHECKPOINT).exists():
        return "Stopped before training began."
    words = ["nimmt-train", "--run", str(run), "--resume"]
    return f"Stopped. To go on: {shlex.join([*words, '--exploit', exploit] if exploit else words)}"


def _best_response(given: dict[str, Any]) -> Config:
    """Begin from the champion where it can play, since a weak attack would prove little."""
    preset = read_settings("exploit")
    rules = {key: value for key, value in given.items() if key == "rules" or key in vars(Rules())}
    if given.get("policy") == "mlp" or not fits(Config().updated(rules).rules):
        preset = {key: preset[key] for key in ("minutes", "reward")}
    return Config().updated(preset)


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--set takes name=value, as in --set epochs=3, but got {text!r}.")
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
    common.run(app)
