import json
import random
import shutil
import subprocess
import sys
import zipfile

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN

import nimmt_env
from nimmt_agents import evaluate
from nimmt_agents.networks import npz
from nimmt_env import Rules, load_agent
from nimmt_training import Reading, SharedPolicy, export, make_vec_env
from support.paths import SAMPLES


def some_view(steps=6, **rules):
    batch, rng = nimmt_env.BatchEnv(200, observation=None, **rules), np.random.default_rng(0)
    batch.reset(seed=0)
    for _ in range(steps):
        batch.step(batch.random_actions(rng))
    return batch.view(0)[batch.view(0).legal[:, 14] == 0]


def act(agent, view, **options):
    return load_agent(agent, **options).act(view, np.random.default_rng(0))


@pytest.mark.parametrize("players", [2, 5, 10])
def test_the_numpy_network_equals_the_torch_one(players, tmp_path):
    env = make_vec_env(64, observation=Reading(), seed=0)
    model = MaskablePPO(SharedPolicy, env, n_steps=8, n_epochs=1, seed=0).learn(512)
    export(model, tmp_path / "shared.npz")
    model.save(tmp_path / "shared.zip")
    view = some_view(players=players)
    observations = Reading().encode(view)
    logits = model.policy.mlp_extractor(torch.as_tensor(observations))[0].detach().numpy()
    scores = load_agent(tmp_path / "shared.npz").scores(observations)
    np.testing.assert_allclose(scores[view.legal], logits[view.legal], atol=1e-5)
    assert (act(tmp_path / "shared.zip", view) == act(tmp_path / "shared.npz", view)).mean() > 0.98


@pytest.mark.parametrize("encodings", [{}, {"observation": "planes", "actions": "card"}])
def test_an_sb3_model_plays_alike_as_zip_and_as_arrays(encodings, tmp_path):
    env = make_vec_env(50, seed=0, **encodings)
    model = MaskablePPO("MlpPolicy", env, seed=0)
    model.save(tmp_path / "model.zip")
    export(model, tmp_path / "model.npz", **encodings)
    chosen, _ = model.predict(env.reset(), action_masks=env.action_masks(), deterministic=True)
    view = env.view()
    slots = (view.hand == chosen[:, None] + 1).argmax(axis=1) if encodings else chosen
    before = random.getstate(), torch.get_rng_state()
    np.testing.assert_array_equal(act(tmp_path / "model.zip", view, **encodings), slots)
    np.testing.assert_array_equal(act(tmp_path / "model.npz", view), slots)
    assert random.getstate() == before[0]
    assert torch.equal(torch.get_rng_state(), before[1])
    for name in ("model.zip", "model.npz"):
        with pytest.raises(ValueError, match="trained with"):
            evaluate(tmp_path / name, deals=2, variant="flip")


def test_an_unmasked_model_plays_legally(tmp_path):
    DQN("MlpPolicy", gymnasium.make("nimmt_env:Nimmt-v0"), buffer_size=1).save(tmp_path / "q.zip")
    assert evaluate(tmp_path / "q.zip", deals=20).bullheads > 0


def rewritten(path, header=(), drop=None, spoil=None):
    arrays = dict(np.load(SAMPLES / "mlp-v1.npz"))
    arrays["header"] = np.array(json.dumps(json.loads(str(arrays["header"])) | dict(header)))
    arrays.pop(drop, None)
    if spoil:
        arrays[spoil] = arrays[spoil] * np.nan
    np.savez(path, **arrays)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("a.npz", lambda p: p.write_bytes(b""), "damaged"),
        ("a.npz", lambda p: p.write_bytes((SAMPLES / "mlp-v1.npz").read_bytes()[:-99]), "damaged"),
        ("a.npz", lambda p: np.savez(p, x=[1]), "not a nimmt-agent"),
        ("a.npz", lambda p: rewritten(p, {"version": 99}), "Upgrade"),
        ("a.npz", lambda p: rewritten(p, {"format": "nimmt-run"}), "is a nimmt-run file"),
        ("a.npz", lambda p: rewritten(p, {"observation": "planes"}), "damaged"),
        ("a.npz", lambda p: rewritten(p, drop="1.bias"), "damaged"),
        ("a.npz", lambda p: rewritten(p, spoil="0.weight"), "not finite"),
        ("a.zip", lambda p: p.write_text("hello"), "damaged"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, name, damage, message):
    damage(tmp_path / name)
    with pytest.raises(ValueError, match=message):
        load_agent(tmp_path / name)


@pytest.mark.parametrize(("name", "bullheads"), [("mlp-v1.npz", 13.73), ("shared-v1.npz", 11.65)])
def test_version_1_agents_still_play_as_they_did(name, bullheads):
    assert evaluate(SAMPLES / name, deals=200, seed=0).bullheads == pytest.approx(
        bullheads, abs=0.05
    )


@pytest.mark.parametrize("name", ["README.txt", "__MACOSX/._header.npy", "huge.npy"])
def test_a_stray_member_is_passed_over_and_a_false_one_refused(tmp_path, name):
    claim = {"descr": "<f8", "fortran_order": False, "shape": (2**45,)}
    path = shutil.copy(SAMPLES / "mlp-v1.npz", tmp_path)
    with zipfile.ZipFile(path, "a") as archive, archive.open(name, "w") as member:
        np.lib.format.write_array_header_1_0(member, claim)
    if name == "huge.npy":
        with pytest.raises(ValueError, match="shorter than it claims"):
            load_agent(path)
    else:
        assert (act(path, some_view()) == act(SAMPLES / "mlp-v1.npz", some_view())).all()


def test_only_unpacking_is_limited_so_that_all_we_write_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(npz, "MAX_BYTES", 1000)
    npz.write_arrays(tmp_path / "own.npz", "kind", 1, {}, arrays := {"big": np.zeros(10_000)})
    np.testing.assert_equal(npz.read_arrays(tmp_path / "own.npz", "kind", 1)[1], arrays)
    np.savez_compressed(tmp_path / "bomb.npz", **np.load(tmp_path / "own.npz"))
    with pytest.raises(ValueError, match="unpacking"):
        npz.read_arrays(tmp_path / "bomb.npz", "kind", 1)


@pytest.mark.parametrize("goal", [{"target": 66}, {"reward": "win"}])
def test_reading_warns_of_a_goal_that_it_cannot_see(goal, recwarn):
    make_vec_env(1, observation="entities", **goal), make_vec_env(1, observation=Reading())
    assert not recwarn
    with pytest.warns(UserWarning, match="Reading does not show the scores"):
        make_vec_env(1, observation=Reading(), **goal)


def test_the_champion_plays_without_torch_or_llvmlite():
    script = (
        "import sys; sys.modules['torch'] = sys.modules['llvmlite'] = None\n"
        "from nimmt_agents import evaluate; print(evaluate('champion', 'greedy', 300).margin)"
    )
    assert float(subprocess.check_output([sys.executable, "-c", script])) < -4


def test_reading_describes_each_opponent():
    env = nimmt_env.parallel_env(players=3, row_choice="cheapest")
    hands = [[11, 12, 13, 14], [21, 22, 23, 24], [41, 42, 43, 44]]
    env.reset(options={"rows": [[10], [20], [40], [60]], "hands": hands})
    for highest in (3, 2, 1):
        env.step({"player_0": 0, "player_1": 0, "player_2": highest})
    view = env.view("player_0")
    read = Reading().decode(Reading().encode(view)[0], view.rules)
    assert read["opponent_seated"].tolist() == [1, 1, 0, 0, 0, 0, 0, 0, 0]
    assert read["opponent_last"][:2].tolist() == [23, 42]
    assert read["opponent_likes_high"][:2].tolist() == [12, 87]  # 0 and 3 of 3 pairs, smoothed
    blind = Reading().decode(Reading(read_opponents=False).encode(view)[0], view.rules)
    assert blind["opponent_likes_high"][:2].tolist() == [50, 50]
    assert blind["opponent_last"][:2].tolist() == [0, 0]


def test_reading_does_not_depend_on_the_rest_of_the_batch():
    view = some_view(9)
    together = Reading().encode(view)
    assert len(set(view.turn)) > 1
    assert Reading().space(Rules()).contains(together.max(axis=0))
    for entry in range(0, len(view), 9):
        np.testing.assert_array_equal(Reading().encode(view[entry])[0], together[entry])
