"""The training loop: update, evaluate, call back, checkpoint."""

import json
import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext

from nimmt_agents.experiments import Progress, ResumableFolder
from nimmt_env import AgentError
from nimmt_training.callbacks import Update
from nimmt_training.league_training import LeagueTraining, passed
from nimmt_training.runs import checkpoint
from nimmt_training.runs.checkpoint import Run
from nimmt_training.runs.evaluations import evaluated, summary, write_csv
from nimmt_training.runs.outputs import Outputs
from nimmt_training.runs.tensorboard_log import TensorBoardLog
from nimmt_training.user_code import NotFinite

_MAX_LOSS = 120  # seconds of training that a kill may cost
_SAVE_EVERY = 30  # seconds. So a kill costs less than twice this, or else one update


class Loop:
    def __init__(
        self,
        run: Run,
        training: LeagueTraining,
        held: ResumableFolder,
        outputs: Outputs,
        progress: Progress,
    ) -> None:
        self._run, self._training, self._held = run, training, held
        self._outputs, self._progress = outputs, progress
        self._warm: tuple[int, float] | None = None  # the steps and seconds after one update
        self._last = run.steps, run.seconds

    def train(self, callbacks: Sequence[Callable[[Update], object]], signals: list[int]) -> None:
        run, folder = self._run, self._outputs.folder
        self._save()
        running = self._training.learner.running(self._progress.say)
        with (
            closing(TensorBoardLog(folder / checkpoint.TENSORBOARD, run.steps)) as log,
            running if run.progress < 1 else nullcontext(),
            self._progress,
        ):
            self._began, stopped = time.monotonic() - run.seconds, False
            try:
                if run.evaluation_due():
                    log.write(run.steps, self._evaluate())
                while run.progress < 1 and not (signals or stopped):
                    if update := self._update(signals):
                        self._call(callbacks, update)
                        if (stopped := update.stopped) and run.evaluation_due(last=True):
                            update.metrics |= self._evaluate()
                        log.write(run.steps, update.metrics)
                if not signals and run.evaluation_due():  # its time ran out during an exploiter
                    log.write(run.steps, self._evaluate())
                self._save()
            except NotFinite as error:
                raise NotFinite(
                    f"{error} {folder} keeps the checkpoint of step {self._saved:,}. Mend the "
                    "cause and resume it, or train anew with a lower learning_rate."
                ) from error
            except (AgentError, ChildProcessError):
                if not signals:  # or else the signal has ended a worker or an opponent's program
                    raise
                self._save()

    def _update(self, signals: list[int]) -> Update | None:
        """None for an update of an exploiter."""
        run, training, config = self._run, self._training, self._run.config
        before, started = run.steps, time.monotonic()
        metrics = training.update(1 - run.progress)
        run.steps, run.seconds = training.steps, (now := time.monotonic()) - self._began
        run.statistics = summary(metrics) if metrics else run.statistics
        self._show_progress(now - started)
        keeps = passed(before, run.steps, config.keep_every)
        due = keeps or run.evaluation_due() or passed(before, run.steps, config.checkpoint_every)
        if due or now - self._saved_at >= _SAVE_EVERY:
            self._save()
        if keeps:
            (self._outputs.folder / checkpoint.KEPT).mkdir(exist_ok=True)
            self._save_agent(f"{checkpoint.KEPT}/{run.steps:012}.npz")
        if not metrics:
            return None
        (steps, seconds), self._last = self._last, (run.steps, run.seconds)
        metrics["time/fps"] = (run.steps - steps) / max(run.seconds - seconds, 1e-9)
        if run.evaluation_due() and not signals:
            metrics |= self._evaluate()
        return Update(
            config, run.steps, run.seconds, metrics, training.agent, training.learner.model
        )

    def _call(self, callbacks: Sequence[Callable[[Update], object]], update: Update) -> None:
        try:
            for callback in callbacks:
                callback(update)
        except Exception:
            self._save()
            raise

    def _evaluate(self) -> dict[str, float]:
        run = self._run
        self._held.require_files()  # since it loads the opponents again
        found = evaluated(self._training.agent(), run.config)
        seconds = round(run.seconds, 1)
        run.evaluations.append({"steps": run.steps, "seconds": seconds, **found, **run.statistics})
        self._save()
        self._progress.say(
            f"{run.steps:>13,} steps {run.seconds:6.0f} s   {found['bullheads']:5.2f} ± "
            f"{found['bullheads_ci']:.2f} bullheads a round, margin {found['margin']:+.2f}"
        )
        return {f"eval/{name}": value for name, value in found.items()}

    def _show_progress(self, took: float) -> None:
        """The first update also starts workers and compiles, so it says nothing of the rate."""
        run, config = self._run, self._run.config
        steps, seconds = self._warm = self._warm or (run.steps, run.seconds)
        left = math.inf
        if config.steps and run.steps > steps:
            left = (config.steps - run.steps) * (run.seconds - seconds) / (run.steps - steps)
        if run.steps > steps or not config.steps:
            left = max(min(left, run.time_limit - run.seconds), 0)
        self._progress.update(run.progress, f"{run.progress:.0%}, {run.steps:,} steps", left)
        if took > _MAX_LOSS:
            self._progress.say(
                f"That update took {took / 60:.1f} minutes, and a kill loses the one in progress. "
                f"A run with fewer than tables={config.tables} has shorter ones."
            )

    def _save(self) -> None:
        run, outputs, state = self._run, self._outputs, self._training.state
        self._held.save()
        outputs.write(checkpoint.CHECKPOINT, lambda path: checkpoint.save(path, run, state()))
        if run.steps:
            self._save_agent(checkpoint.AGENT)
        outputs.write_bytes("config.json", json.dumps(run.config.to_dict(), indent=2).encode())
        write_csv(outputs, run.evaluations)
        self._saved, self._saved_at = run.steps, time.monotonic()

    def _save_agent(self, name: str) -> None:
        self._outputs.write(name, self._training.agent().save)
