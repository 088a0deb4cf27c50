"""The promised names. A name may be added here, but never taken away."""

import importlib

import pytest

PUBLIC = {
    "nimmt_env": """Agent AgentError BatchEnv BatchStep Encoder History Move Outcome Outlook Phase
        Record RecordError Rules Seat Tables Transition View bullheads env load_agent parallel_env
        playouts read_records read_transitions""",
    "nimmt_agents": "Result Scorecard Tournament benchmark evaluate load_results tournament",
    "nimmt_training": "Config Reading SharedPolicy export make_vec_env train",
}


@pytest.mark.parametrize("package", PUBLIC)
def test_exactly_these_names_are_exported(package):
    module = importlib.import_module(package)
    assert sorted(module.__all__) == sorted(PUBLIC[package].split())
    assert all(callable(getattr(module, name)) for name in module.__all__)
