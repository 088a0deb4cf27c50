"""The agents that the server was started with. The page can only pick among them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, suppress

from nimmt_agents.advice.opinions import SEED
from nimmt_agents.evaluation.entries import shipped
from nimmt_agents.external.isolated import Hosts, Isolated
from nimmt_agents.external.program import START_SECONDS
from nimmt_env import Entrant, Lineup, Rules, load_agent

THINKING_SECONDS = 180  # for all the answers that one review, hint or advice takes
_STRONGEST = (
    "master",
    "master-v1",
    "champion",
    "selfplay",
    "search",
    "heuristic",
    "greedy",
    "random",
)
_SLOW = "search"  # the other shipped agents answer in milliseconds, so they need no clock


class Roster:
    """The user's own agents run in processes of their own, so that none can stop the server."""

    def __init__(self, own: Sequence[str], move_seconds: float) -> None:
        for spec in own:  # a bad one is refused now, and not when it is first picked
            with chdir("."):  # undoes a bot's change of folder
                getattr(load_agent(spec), "close", lambda: None)()
        self.own, self.names = own, [*dict.fromkeys([*own, *_STRONGEST, *sorted(shipped())])]
        self.move_seconds = move_seconds
        self._hosts, self._lock = Hosts(), threading.Lock()

    def refusing(self, rules: Rules) -> list[str]:
        """The agents that are known, without starting a process, to refuse `rules`."""
        names = [name for name in self.names if not self._isolates(name)]
        for name in names[:]:
            with suppress(ValueError), self.instance(name, rules):
                names.remove(name)
        return names

    @contextmanager
    def instance(self, name: str, rules: Rules, seed: int = SEED) -> Iterator[Entrant | Isolated]:
        """A new instance, which remembers nothing. `seed` is for the generator in its process."""
        if name not in self.names:
            raise ValueError(
                f"{name} is not among this server's agents. Choose another, or start nimmt web "
                "with it."
            )
        if not self._isolates(name):
            with Lineup() as lineup:
                yield lineup.add(name, rules)
            return
        with self._lock:
            process = self._hosts.take(name)
        agent = Isolated(name, process, self.move_seconds, START_SECONDS, trusted=False)
        try:
            agent.load(name, rules, seed)
            yield agent
        finally:
            agent.close()
            with self._lock:
                self._hosts.keep(name, process)

    def _isolates(self, name: str) -> bool:
        return name not in shipped() or name == _SLOW

    def close(self) -> None:
        self._hosts.close()
