import hashlib
import json
import os
import shutil
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from huggingface_hub import ModelCard

from nimmt_agents import benchmark, bundle, evaluate, ladder, load_results
from nimmt_agents.evaluation import suite
from nimmt_env import Rules, load_agent
from nimmt_training import Config, Policy, export, train
from support.commands import bot, nimmt
from support.hub import local_hub
from support.paths import ROOT, SAMPLES
from support.runs import TINY

SAMPLE = SAMPLES / "bundle-v1"  # of entity-v4.npz, sampling
MOUNTAIN = {"variant": "mountain", "players": 3}


@pytest.fixture(autouse=True)
def few_deals(monkeypatch, uncompiled):
    monkeypatch.setattr(suite.Line, "deals", lambda self, quick: 2)


@pytest.fixture
def copied(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "bundle")


def margin(spec, **options):
    return evaluate(spec, deals=20, seed=0, **MOUNTAIN | options).margin


def test_a_version_1_bundle_plays_as_it_did_with_its_options():
    original = SAMPLES / "entity-v4.npz"
    assert margin(SAMPLE) == margin(f"{original},sample=true") == pytest.approx(8.575, abs=0.1)
    assert margin(f"{SAMPLE},sample=false") == margin(original) != margin(SAMPLE)


@pytest.mark.slow
def test_a_runs_agent_gets_a_card_that_tells_no_path(tmp_path):
    opponent = bot(tmp_path / "secret" / "bot.py", "def play(seat): return seat.hand[0]")
    agent = train(tmp_path / "run", replace(TINY, opponents=[opponent], seed=7))
    folder = bundle(agent, tmp_path / "my [bot]", quick=True)
    files = {each.name: each.read_bytes() for each in folder.iterdir()}
    assert sorted(files) == ["README.md", "agent.npz", "config.json", "scorecard.json"]
    assert not any(b"secret" in each or tmp_path.name.encode() in each for each in files.values())
    scorecard, card = load_results(folder / "scorecard.json"), ModelCard.load(folder / "README.md")
    assert scorecard.margin == benchmark(agent, quick=True).margin
    (result,) = card.data.eval_results
    assert result.dataset_name == "nimmt-v1-quick"
    assert result.metric_value.startswith(f"{scorecard.margin:.2f} +/- ")
    assert (card.data.library_name, card.data.model_name) == ("nimmt-env", "my [bot]")
    for line in ("| seed | 7 |", "| tables | 32 |", r"| opponents | bot.py\:play |", r"my \[bot\]"):
        assert line in card.text
    assert 'load_agent("hf://OWNER/my-bot-")' in card.text


@pytest.mark.slow
def test_a_module_and_a_zip_go_in_as_onnx(tmp_path):
    policy = f"{ROOT}/tests/support/modules.py:Recurrent"
    module = f"{train(tmp_path / 'run', replace(TINY, policy=policy, width=None))},policy={policy}"
    for name, spec in {"module": module, "zip": SAMPLES / "mlp-model-v1.zip"}.items():
        folder = bundle(spec, tmp_path / name, quick=True, variant="classic")
        assert [each.name for each in folder.glob("agent.*")] == ["agent.onnx"]
        assert not any(b"tests/support" in each.read_bytes() for each in folder.iterdir())
        assert evaluate(folder, deals=10).margin == evaluate(spec, deals=10).margin


def test_a_master_keeps_its_options(tmp_path, monkeypatch):
    monkeypatch.setattr("nimmt_agents.sharing.writing._measured", lambda *_, **__: (None, ""))
    agent = load_agent(bundle("master,search=3,temperature=0.25", tmp_path / "b"))
    assert (agent.samples, agent.master.temperature) == (3, 0.25)


def test_an_agent_of_another_game_has_no_scorecard_and_says_why(tmp_path):
    (tmp_path / "b").mkdir()
    folder = bundle(SAMPLES / "agent-v1.onnx", tmp_path / "b", quick=True)
    assert not (folder / "scorecard.json").exists()
    card = (folder / "README.md").read_text("utf-8")
    assert "trained with variant='mountain'" in card and "| b | 2 x heuristic | " in card
    assert margin(folder) == margin(SAMPLES / "agent-v1.onnx")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["npz", "onnx"])
def test_a_house_rule_is_known_by_its_file_and_class_and_its_folder_stays_private(kind, tmp_path):
    rule = "from nimmt_env.variants import Classic\nclass Plain(Classic): pass"
    own, colleagues, other = (
        bot(tmp_path / each, rule, "Plain") for each in ("ann/house.py", "bo/house.py", "bo/new.py")
    )
    agent = Policy(Config(rules=Rules(variant=own), width=8)).agent()
    if kind == "onnx":
        export(agent, agent := tmp_path / "agent.onnx")
    folder = bundle(agent, tmp_path / "b", quick=True, variant=own)
    assert not any(tmp_path.name.encode() in each.read_bytes() for each in folder.iterdir())
    with np.load(folder / "agent.npz") if kind == "npz" else nullcontext({"header": ""}) as file:
        assert "ann" not in str(file["header"])  # which is in UTF-32
    card = (folder / "README.md").read_text("utf-8")
    assert r"the house rule house.py\:Plain" in card and "| b | 3 x heuristic | " in card
    assert margin(folder, variant=colleagues, players=4) == margin(agent, variant=own, players=4)
    with pytest.raises(ValueError, match=r"trained with variant='house\.py:Plain'"):
        evaluate(folder, variant=other)


def test_a_refusal_leaves_everything_as_it_was(tmp_path, monkeypatch):
    (tmp_path / "used").mkdir()
    (tmp_path / "used" / "notes.txt").touch()
    for agent, out, message in [
        ("greedy", "new", "this agent is code"),
        (SAMPLES / "mlp-model-v1.zip", "new", "does not record its rules"),
        ("champion", "used", "is in use"),
        ("champion", "used/notes.txt", "is a file"),
        ("champion", "absent/new", "create the folder"),
    ]:
        with pytest.raises(ValueError, match=message):
            bundle(agent, tmp_path / out)
    monkeypatch.setattr("nimmt_agents.sharing.writing.benchmark", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        bundle("champion", tmp_path / "new")
    assert [each.name for each in tmp_path.rglob("*")] == ["used", "notes.txt"]


def configure(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


def replace_weights(folder, sample):
    (folder / "agent.npz").write_bytes(data := (SAMPLES / sample).read_bytes())
    return hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: os.truncate(f / "agent.npz", 1000), "cut short"),
        (lambda f: replace_weights(f, "master-v6.npz"), "another agent's"),
        (lambda f: (f / "agent.npz").unlink(), "lacks its agent.npz"),
        (lambda f: os.truncate(f / "config.json", 60), "config.json of .* is damaged"),
        (lambda f: [each.unlink() for each in f.iterdir()], "no config.json that nimmt bundle"),
        (lambda f: configure(f, version=2), "Upgrade nimmt-env"),
        (lambda f: configure(f, weights="../model.zip"), "is damaged.*weights"),
        (lambda f: configure(f, options={"policy": "os:getcwd"}), "is damaged.*option"),
        (lambda f: configure(f, sha256=replace_weights(f, "module-v5.npz")), "runs no code"),
    ],
)
def test_a_bad_bundle_is_refused_with_the_cause(copied, spoil, message):
    spoil(copied)
    with pytest.raises(ValueError, match=message):
        load_agent(copied)


def test_the_working_folder_may_be_the_bundle(copied, monkeypatch):
    monkeypatch.chdir(copied)
    assert margin(".") == margin(SAMPLE)


def test_a_ladder_takes_a_bundle_as_one_agent_also_inside_a_folder(copied):
    for given, name in [(f"{copied}/", f"{copied}/"), (copied.parent, str(copied))]:
        assert set(ladder([given, "greedy"], 10, **MOUNTAIN).ratings) == {name, "greedy"}


@pytest.mark.slow
def test_a_bundle_plays_from_the_hub_which_is_asked_once_for_its_commit(tmp_path):
    rules = "--variant=mountain", "--players=3", "--deals=20", "--seed=0", "--json"
    with local_hub(SAMPLE, tmp_path) as (run, asked):
        found = json.loads(run("arena", "hf://ann/bot", "--isolate", *rules).stdout)
        assert (found["agent"], found["margin"]) == ("hf://ann/bot", margin(SAMPLE, isolate=True))
        assert asked.count("/ann/bot/resolve/main/config.json") <= 2  # its HEAD and its GET
        assert {each.rpartition("/")[2] for each in asked} == {"config.json", "agent.npz"}
        spec = "hf://ann/bot@v1,sample=false"
        found = json.loads(run("arena", spec, "--workers=2", *rules).stdout)
        assert (found["agent"], found["margin"]) == (spec, margin(f"{SAMPLE},sample=false"))
        assert "Cannot get the config.json of hf://ann/x" in run("arena", "hf://ann/x").stderr


@pytest.mark.parametrize("spec", ["hf://bot", "hf:ann/bot", "hf://ann/bot/agent.npz"])
def test_a_misspelt_address_is_refused(spec):
    with pytest.raises(ValueError, match="as hf://owner/name"):
        load_agent(spec)


@pytest.mark.slow
def test_the_command(tmp_path):
    done = nimmt("bundle", SAMPLES / "entity-v4.npz", "--out", "shared", "--quick", cwd=tmp_path)
    assert done.stdout.startswith("Wrote shared: README.md, agent.npz, config.json.")
    assert "is in use" in nimmt("bundle", "champion", "--out", "shared", cwd=tmp_path).stderr
