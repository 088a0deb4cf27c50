"""The docs page and the example."""

import jax_policy
from support.pages import run_page
from support.paths import ROOT


def test_the_python_on_the_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page(ROOT / "docs" / "jax.md")


def test_the_examples_policy_learns():
    margins = {result.agent: result.margin for result in jax_policy.main(60, 100).ranking}
    assert margins["learner"] < margins["random"] - 3
