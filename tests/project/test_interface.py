"""The promised names. A name may be added here, but never taken away."""

import ast
import graphlib
import importlib
import re

import grimp
import pytest

import nimmt_env
from support.paths import ROOT

PUBLIC = {
    "nimmt_env": """Agent AgentError BatchEnv BatchStep Columns Driver Encoder Entrant Event History
        Landing Lineup Move Outcome Outlook Phase Piece PieceEncoder Record RecordError Rules Seat
        SoloBatch Tables Transition View action_encoding bullheads encoder env every_decision
        load_agent load_objects parallel_env playouts raw_env read_records read_transitions
        rebuild_view record_games reward_function seat_names""",
    "nimmt_env.variants": """Buffalo Classic EvenOdd Field Flip JumpingCow Mountain Pro Setup
        Tactics TwoEnded anywhere assign check_variant count first highest index_of indices look_up
        lowest one_hot only pick some total while_any""",
    "nimmt_env.jax": "AutoReset Env JaxMARL Rollout State View make rollout",
    "nimmt_env.openspiel": """Exploitability boards exploitability load_game to_agent to_bot
        to_policy""",
    "nimmt_agents": """Comparison Dataset Ladder Population Result Scorecard Styles TextAgent
        Tournament benchmark bundle compare evaluate export_minari from_model jax_policy ladder
        load_results population records_to_dataset tournament write_dataset""",
    "nimmt_training": """Config EntityPolicy Reading SharedPolicy export make_self_play_vec_env
        make_vec_env read_settings train train_seeds Batch Collector League Outputs Policy Update
        gae ppo_loss""",
}
FOR_EXTENSIONS = "nimmt_env.plumbing", "nimmt_agents.networks", "nimmt_agents.experiments"


def exported(package):
    return {*importlib.import_module(package).__all__}


@pytest.mark.parametrize("package", PUBLIC)
def test_exactly_these_names_are_exported(package):
    module = importlib.import_module(package)
    assert sorted(module.__all__) == sorted(PUBLIC[package].split())
    assert all(callable(getattr(module, name)) for name in module.__all__)


@pytest.mark.parametrize("package", [*PUBLIC, *FOR_EXTENSIONS])
def test_every_exported_name_is_documented(package):
    reference = (ROOT / "docs" / "toolkit.md").read_text().partition("## Every public name")[2]
    assert not exported(package) - set(re.findall(r"`(\w+)", reference))


def test_our_own_code_takes_only_exported_names_from_the_env():
    """import-linter sees modules. This sees names, such as one that the env merely imports."""
    taken = set()
    for folder in ("agents", "training", "examples"):
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.ImportFrom) and node.module == "nimmt_env":
                    taken |= {alias.name for alias in node.names}
                if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "nimmt_env":
                    taken.add(node.attr)
    assert {"Tables", "encoder"} < taken <= {*nimmt_env.__all__, "jax", "openspiel"}


def test_training_and_the_examples_take_only_exported_names():
    taken = {
        (node.module, alias.name)
        for folder in ("training", "examples")
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom)
        and node.module.startswith(("nimmt_env", "nimmt_agents"))
        for alias in node.names
    }
    private = {(module, name) for module, name in taken if name not in exported(module)}
    public_modules = {("nimmt_agents", "experiments"), ("nimmt_env", "openspiel")}
    assert len(taken) > 50 and private == public_modules


def test_no_imports_run_in_a_circle():
    """Those inside functions and those for type checking count too."""
    graph = grimp.build_graph(*(name for name in PUBLIC if "." not in name), cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_outside_its_own_file_nothing_asks_which_variant_is_played():
    names = "|".join(nimmt_env.Rules.variants())
    comparison = re.compile(rf'variant (==|!=|in|not in) \(?"({names})"')
    asking = [
        path.name
        for folder in ("nimmt_env", "agents", "training")
        for path in (ROOT / folder).rglob("*.py")
        if comparison.search(path.read_text())
    ]
    assert asking == ["reading.py"]  # the champion's encoder, which is for the classic game alone
