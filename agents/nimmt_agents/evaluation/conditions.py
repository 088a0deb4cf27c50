"""How a run treats its agents. Unlike the number of workers, these can change a result."""

from dataclasses import dataclass

from nimmt_agents.external.program import START_SECONDS
from nimmt_env.plumbing import flag, one_of, seconds


@dataclass(frozen=True)
class Conditions:
    rotate: bool = True
    isolate: bool = False
    move_seconds: float | None = None
    start_seconds: float = START_SECONDS
    on_fault: str = "raise"

    def __post_init__(self) -> None:
        timed = self.move_seconds is not None
        isolate = flag("isolate", self.isolate) or timed
        vars(self).update(
            rotate=flag("rotate", self.rotate) and not isolate,
            isolate=isolate,
            move_seconds=seconds("move_seconds", self.move_seconds) if timed else None,
            start_seconds=seconds("start_seconds", self.start_seconds),
            on_fault=one_of("on_fault", self.on_fault, ("raise", "forfeit")),
        )

    @property
    def forfeits(self) -> bool:
        return self.on_fault == "forfeit"
