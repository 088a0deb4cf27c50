"""The time left, on a clock that only the agents' moves advance."""

import math
from types import SimpleNamespace

import pytest

from nimmt_agents import compare, evaluate, tournament
from nimmt_agents.evaluation import progress, time_left


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, told=[], monotonic=lambda: clock.now)
    for module in progress, time_left:
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(
        progress.Progress, "update", lambda *given: clock.told.append((clock.now, given[-1]))
    )
    return clock


def taking(clock, seconds):
    class Timed:
        stateless = True

        def act(self, view, rng):
            clock.now += seconds * len(view)
            return view.legal.argmax(axis=1)

    return Timed()


def errors(clock):
    """When each estimate was given and how wrong it was, as shares of the whole run."""
    known = [(now, left) for now, left in clock.told if math.isfinite(left)]
    return [(now / clock.now, abs((now + left) / clock.now - 1)) for now, left in known]


def test_a_slow_agent_that_plays_first_is_not_taken_for_the_rest(clock):
    agents = [taking(clock, seconds) for seconds in (30, 1, 1, 1, 1, 1)]
    tournament(agents, deals=4, progress=True, row_choice="cheapest")
    assert errors(clock)[0][0] < 0.35
    assert max(error for _, error in errors(clock)) < 0.15


def test_a_single_match_has_an_estimate_within_its_first_block(clock):
    evaluate(taking(clock, 30), taking(clock, 1), deals=4, progress=True, row_choice="cheapest")
    assert errors(clock)[0] == pytest.approx((0.1, 0), abs=0.01)


def test_a_comparison_has_one_before_its_second_agent_plays(clock):
    a, b, field = (taking(clock, 1) for _ in range(3))
    compare(a, b, field, deals=4, progress=True, row_choice="cheapest")
    assert errors(clock)[0] == pytest.approx((0.05, 0), abs=0.01)
