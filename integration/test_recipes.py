"""The recipes in docs/libraries.md, at a tiny size. Each plays with illegal="raise"."""

import numpy as np
import torch
from learning import bullheads
from recipes import run_recipe

import nimmt_env


def assert_every_seat_was_trained(before, after):
    observations = torch.from_numpy(nimmt_env.BatchEnv(8).reset(seed=0).obs)
    change = (after["logits"](observations) - before["logits"](observations)).abs()
    assert (change.amax(dim=(0, 2)) > 1e-3).all()


def test_supersuit():
    recipe = run_recipe("SuperSuit", TABLES=3, STEPS=60)
    features = nimmt_env.parallel_env(mask_in="info").observation_space("player_0").shape[0]
    assert recipe["observations"].shape == (3 * 4, 2 * (features + 4))
    assert (recipe["rounds"] >= 3).all()
    assert (recipe["bullheads"] > 0).all()
    assert len(np.unique(recipe["bullheads"].reshape(3, 4), axis=0)) == 3


def test_torchrl():
    recipe = run_recipe("TorchRL", ITERATIONS=2, BATCH=100)
    batch = recipe["batch"]
    assert (batch["next", "player", "reward"].sum(dim=0) < 0).all()
    assert not batch["player", "action_mask"].all(dim=-1).any()
    assert_every_seat_was_trained(run_recipe("TorchRL", ITERATIONS=1, BATCH=100), recipe)
    assert bullheads(recipe["logits"], seat=3, deals=50).any()


def test_rllib_across_nodes(cluster, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", cluster)
    recipe = run_recipe("RLlib", ITERATIONS=2, BATCH=600, RUNNERS=2)
    result = recipe["result"]
    assert result["fault_tolerance"]["num_healthy_workers"] == 2
    for seat in recipe["SEATS"]:
        assert result["env_runners"]["module_episode_returns_mean"][seat] < 0
    assert_every_seat_was_trained(run_recipe("RLlib", ITERATIONS=0), recipe)
    assert bullheads(recipe["logits"], seat=3, deals=50).any()
