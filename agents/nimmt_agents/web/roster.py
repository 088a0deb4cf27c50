"""The agents that the server was started with. The page knows them only by their keys."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, suppress

from nimmt_agents.advice.opinions import SEED
from nimmt_agents.evaluation.entries import shipped
from nimmt_agents.external.isolated import Hosts, Isolated
from nimmt_agents.external.program import START_SECONDS
from nimmt_env import Entrant, Lineup, Rules, load_agent
from nimmt_env.plumbing import one_of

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
        self.own = {
            spec if spec in shipped() else f"own-{n}": spec for n, spec in enumerate(own, 1)
        }
        self.names = self.own | {name: name for name in (*_STRONGEST, *sorted(shipped()))}
        self.move_seconds = move_seconds
        self._hosts, self._lock = Hosts(), threading.Lock()

    def name(self, key: str) -> str:
        return self.names[one_of("agent", key, self.names)]

    def refusing(self, rules: Rules) -> list[str]:
        """The keys of the agents that are known, without starting a process, to refuse `rules`."""
        keys = [key for key in self.names if not self._isolates(key)]
        for key in keys[:]:
            with suppress(ValueError), self.instance(key, rules):
                keys.remove(key)
        return keys

    @contextmanager
    def instance(self, key: str, rules: Rules, seed: int = SEED) -> Iterator[Entrant | Isolated]:
        """A new instance, which remembers nothing. `seed` is for the generator in its process."""
        name = self.name(key)
        if not self._isolates(key):
            with Lineup() as lineup:
                yield lineup.add(name, rules)
            return
        with self._lock:
            process = self._hosts.take(key)
        agent = Isolated(name, process, self.move_seconds, START_SECONDS, trusted=False)
        try:
            agent.load(name, rules, seed)
            yield agent
        finally:
            agent.close()
            with self._lock:
                self._hosts.keep(key, process)

    def _isolates(self, key: str) -> bool:
        return key not in shipped() or key == _SLOW

    def close(self) -> None:
        self._hosts.close()
