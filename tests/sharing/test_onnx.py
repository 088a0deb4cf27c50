import json
import os
import pickle
import subprocess
import sys
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from nimmt_agents import evaluate, from_model, ladder
from nimmt_agents.networks import Training
from nimmt_env import Rules, Tables, action_encoding, encoder, load_agent
from nimmt_training import Config, EntityPolicy, Policy, export, make_vec_env
from support.modules import Hand, Net, Recurrent
from support.paths import ROOT, SAMPLES

SAMPLE = SAMPLES / "agent-v1.onnx"  # a GRU for three players in mountain
MOUNTAIN = {"variant": "mountain", "players": 3}
slow = pytest.mark.slow


def spaces(observation="features", actions="slot", **fields):
    rules = Rules(**fields)
    return encoder(observation).space(rules), action_encoding(actions).space(rules)


def assert_same_games(original, path, **fields):
    """On other deals than those of the export's own check."""
    a, b = (evaluate(each, "greedy", 25, 1, **fields).games for each in (original, path))
    assert a["bullheads"].std() > 1 and (a["bullheads"] == b["bullheads"]).mean() > 0.97


@slow
def test_a_torch_module_plays_the_same_and_is_left_as_it_was(tmp_path, capfd):
    fields = {"variant": "flip", "players": 3}
    module = Net(*spaces("planes", "card", **fields))
    module.body.append(nn.Dropout(0.5))
    module.critic.eval()
    with warnings.catch_warnings(action="error"):
        export(module, path := tmp_path / "a.onnx", observation="planes", actions="card", **fields)
    assert module.training and module.body.training and not module.critic.training
    assert capfd.readouterr() == ("", "")
    assert load_agent(path).training == Training(Rules(**fields), None, None)
    assert not any(each in path.read_bytes() for each in (str(ROOT).encode(), b"self.body", b".py"))
    assert [each.name for each in onnxruntime.InferenceSession(path).get_inputs()] == ["obs"]
    module.eval()
    scores = torch.no_grad(lambda obs, mask: module(torch.as_tensor(obs))[0].numpy())
    assert_same_games(from_model(scores, "planes", "card"), path, **fields)


@slow
def test_a_recurrent_module_keeps_its_memory_through_a_game(tmp_path):
    agent = Policy(Config(policy=Recurrent, rules=Rules(target=40))).agent()
    export(agent, path := tmp_path / "a.onnx")
    assert_same_games(agent, path, target=40)
    assert not load_agent(path).stateless


@slow
def test_a_module_may_take_the_mask_and_be_told_its_memory(tmp_path):
    class Counting(nn.Module):
        def forward(self, obs, mask, memory):
            return -(mask.cumsum(dim=1) - 1 - memory % 3).abs().float(), memory + 1

    export(Counting(), path := tmp_path / "a.onnx", memory=1, row_choice="cheapest")
    agent, tables, slots = load_agent(path), Tables.deal(2, 0, row_choice="cheapest"), []
    for _ in range(4):
        slots.append(agent.act(tables.view(0), None).tolist())
        tables.step(np.zeros((2, 4), int))
    assert slots == [[0, 0], [1, 1], [2, 2], [0, 0]]


@slow
@pytest.mark.parametrize(
    ("spec", "fields"),
    [
        ("champion", {"players": 6}),
        (SAMPLES / "entity-v4.npz", MOUNTAIN | {"players": 5}),
        (SAMPLES / "mlp-model-v1.zip", {}),
        (SAMPLES / "entity-run-model-v1.zip", {}),
    ],
    ids=["shared", "entity", "mlp zip", "entity zip"],
)
def test_our_networks_play_the_same_at_any_table_size(spec, fields, tmp_path):
    export(spec, tmp_path / "a.onnx", variant=fields.get("variant", "classic"))
    assert_same_games(spec, tmp_path / "a.onnx", **fields)


@slow
@pytest.mark.parametrize("variant", ["pro", "buffalo"])
def test_a_network_of_several_games_is_exported_for_one(variant, tmp_path):
    games = {"classic": 1, "pro": 1, "buffalo": 1}
    agent = Policy(Config(policy="entity", width=8, variants=games)).agent()
    export(agent, path := tmp_path / "a.onnx", variant=variant)
    assert_same_games(agent, path, variant=variant)
    with pytest.raises(ValueError, match=f"trained with variant='{variant}', but"):
        evaluate(path)


@slow
@pytest.mark.filterwarnings("ignore:.*illegal")
@pytest.mark.parametrize("kind", ["normalised", "dqn", "lstm", "entity"])
def test_an_sb3_model_plays_the_same(kind, tmp_path):
    env, small = make_vec_env(2, seed=0, players=3), {"n_steps": 16, "batch_size": 16, "seed": 3}
    model = {
        "normalised": lambda: MaskablePPO("MlpPolicy", VecNormalize(env), **small),
        "dqn": lambda: DQN("MlpPolicy", env, buffer_size=100, seed=3),
        "lstm": lambda: RecurrentPPO("MlpLstmPolicy", env, **small),
        "entity": lambda: MaskablePPO(
            EntityPolicy,
            make_vec_env(2, observation="entities", players=3),
            policy_kwargs={"rules": Rules(players=3), "width": 8},
            **small,
        ),
    }[kind]().learn(32)
    export(model, path := tmp_path / "a.onnx")
    assert load_agent(path).training == Training(Rules(players=3), 3, 32)
    if kind == "normalised":
        export(model, original := tmp_path / "a.npz")
        export(original, tmp_path / "b.onnx")
        assert_same_games(original, tmp_path / "b.onnx", players=3)
    else:
        model.save(original := tmp_path / "a.zip")
    assert_same_games(original, path, players=3)


@slow
def test_a_module_is_given_the_same_rules_in_learning_in_play_and_in_its_export(tmp_path):
    class Reading(Net):
        def forward(self, obs, rules):
            logits, values = super().forward(obs)
            return logits * (1 if (rules.players, rules.target) == (3, None) else -1), values

    agent = Policy(Config(policy=Reading, table_sizes=(3, 4))).agent()
    export(agent, tmp_path / "a.onnx")
    assert_same_games(agent, tmp_path / "a.onnx", players=6, target=20)
    view = Tables.deal(5, 0, players=6).view(0)
    logits = agent.model(torch.as_tensor(encoder("features").encode(view)), Rules(players=3))[0]
    assert agent.act(view, None).tolist() == logits[:, :10].argmax(dim=1).tolist()


class Noisy(Net):
    def forward(self, obs):
        return super().forward(obs)[0] + torch.randn_like(obs[:, :15])


class Hidden(Net):
    calls = 0

    def forward(self, obs):
        Hidden.calls += 1
        return super().forward(obs)[0] * (1 if Hidden.calls < 8 else -1)


class Branching(Net):
    def forward(self, obs):
        return super().forward(obs * 2 if obs.sum().item() > 100 else obs)


@slow
@pytest.mark.parametrize(
    ("kind", "message"),
    [(Noisy, "plays otherwise"), (Hidden, "plays otherwise"), (Branching, "no branch")],
)
def test_an_export_that_would_play_otherwise_is_not_written(kind, message, tmp_path):
    (path := tmp_path / "a.onnx").write_text("earlier")
    with pytest.raises(ValueError, match=message):
        export(kind(*spaces()), path)
    assert [*tmp_path.iterdir()] == [path] and path.read_text() == "earlier"


@pytest.mark.parametrize(
    ("model", "keywords", "message"),
    [
        (lambda: "master", {}, "use nimmt bundle"),
        (lambda: SAMPLES / "mlp-model-v1.zip", {}, "does not record its rules"),
        (lambda: "greedy", {}, "a bot's code"),
        (lambda: "champion", {"variant": "flip"}, "only the classic game"),
        (lambda: "champion", {"actions": "card"}, "its own encodings"),
        (lambda: "champion", {"memory": 3}, "only for a torch module"),
        (lambda: Net(*spaces()), {"observation": "planes"}, "fails on observations of shape"),
        (lambda: Net(*spaces()), {"actions": "card"}, "must return logits of shape"),
        (lambda: Net(*spaces()), {"memory": 4}, "any memory= that it was made for"),
        (lambda: Net(*spaces()), {"observation": Hand()}, "observation of your own"),
        (lambda: Net(*spaces()), {"path": "a.npz"}, r"must end in \.onnx"),
    ],
)
def test_what_cannot_be_exported_is_refused(model, keywords, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        export(model(), **{"path": "a.onnx"} | keywords)
    assert not [*tmp_path.iterdir()]


def test_a_version_1_file_plays_as_it_did_and_can_be_copied():
    agent = pickle.loads(pickle.dumps(load_agent(SAMPLE)))
    assert evaluate(agent, deals=50, seed=0, **MOUNTAIN).bullheads == pytest.approx(18.3, abs=0.1)


@slow
def test_it_plays_without_torch_also_in_workers_and_isolated(tmp_path):
    (tmp_path / "bot.onnx").write_bytes(SAMPLE.read_bytes())
    code = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "nimmt_training"]))
from nimmt_agents import evaluate
print(evaluate("bot.onnx", deals=10, rotate=False, **{MOUNTAIN}).margin)
"""
    alone = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    apart = evaluate(SAMPLE, deals=10, workers=2, isolate=True, **MOUNTAIN)
    assert float(alone) == apart.margin
    assert len(ladder([tmp_path, "greedy"], 20, **MOUNTAIN).ratings) == 2


def test_onnxruntimes_telemetry_is_turned_off(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    load_agent(SAMPLE)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def edited(**changes):
    model = onnx.load(SAMPLE)
    header = json.loads(model.metadata_props.pop().value) | changes
    if changes:
        model.metadata_props.add(key="nimmt", value=json.dumps(header))
    return model.SerializeToString()


def flipped_bit():
    data = bytearray(SAMPLE.read_bytes())
    weights = max((each.raw_data for each in onnx.load(SAMPLE).graph.initializer), key=len)
    data[data.index(weights) + 2] ^= 1
    return data


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda: b"", "cut short or damaged"),
        (lambda: SAMPLE.read_bytes()[:-20], "cut short or damaged"),
        (lambda: (SAMPLES / "entity-v4.npz").read_bytes(), "no ONNX file"),
        (edited, "export did not write it"),
        (lambda: edited(version=2), "Upgrade nimmt-env"),
        (lambda: edited(observation="planes"), "do not match its graph.*laid out otherwise"),
        (lambda: edited(observation="os:getcwd"), "do not match its graph.*observation"),
        (lambda: edited(training=None), "do not match its graph"),
        (flipped_bit, "damaged, or was changed"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(data, message, tmp_path):
    (tmp_path / "a.onnx").write_bytes(data())
    with pytest.raises(ValueError, match=message):
        load_agent(tmp_path / "a.onnx")


def test_other_rules_are_refused():
    with pytest.raises(ValueError, match="any_rules=true"):
        evaluate(SAMPLE, deals=2)
    with pytest.raises(ValueError, match="laid out otherwise"):
        evaluate(f"{SAMPLE},any_rules=true", deals=2, variant="flip")
