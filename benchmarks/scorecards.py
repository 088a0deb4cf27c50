"""Rewrite the shipped agents' stored scorecards: `python benchmarks/scorecards.py [AGENT ...]`."""

import json
import sys
from pathlib import Path

import nimmt_agents
from nimmt_agents.evaluation.results import FIGURES
from nimmt_env.plumbing import atomic

SHIPPED = ("master", "champion", "search", "heuristic", "greedy", "random")
PATH = Path(nimmt_agents.__file__).parent / "evaluation" / "scorecards.json"

if __name__ == "__main__":
    stored = json.loads(PATH.read_text())
    for name in sys.argv[1:] or SHIPPED:
        for quick in (True, False):
            card = nimmt_agents.benchmark(name, quick=quick, progress=True)
            lines = [[round(getattr(result, f), 6) for f in FIGURES] for result in card.results]
            cards = stored.get(card.suite, {}) | {name: lines}
            stored[card.suite] = {known: cards[known] for known in SHIPPED if known in cards}
            print(f"{name} on {card.suite}: {card.margin:+.2f} ± {card.margin_ci:.2f}", flush=True)
    with atomic(PATH) as file:
        file.write(json.dumps(stored).replace('": [[', '":\n[[').replace("], ", "],\n").encode())
