"""The torch trainer on a GPU. Without one, these are skipped."""

from dataclasses import replace

import pytest
import torch

from nimmt_agents import evaluate
from nimmt_env import load_agent
from nimmt_training import Collector, League, Policy, ppo_loss, train
from nimmt_training.ppo.tensors import tree_map
from support.modules import Net, Recurrent
from support.runs import ENTITY, LEAGUE, MASTER, TINY

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
CONFIGS = {
    "mlp": TINY,
    "shared": LEAGUE,
    "entity": ENTITY,
    "master": replace(MASTER, full_games=0.5, teacher="champion", off_policy={"random": 0.2}),
    "own": replace(LEAGUE, policy=Net, width=None),
    "recurrent": replace(LEAGUE, policy=Recurrent, width=None),
}


@pytest.mark.parametrize("name", CONFIGS)
def test_the_gradient_is_that_of_the_cpu(name, monkeypatch):
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", bool, raising=False)
    cpu, gpu = (Policy(replace(CONFIGS[name], device=device)) for device in ("cpu", "cuda"))
    with League(cpu.config) as league:
        batch = Collector(cpu, league).collect()
    tensors = {field: each for field, each in vars(batch).items() if field != "rules"}
    for policy, given in (
        (cpu, batch),
        (gpu, replace(batch, **tree_map(torch.Tensor.cuda, tensors))),
    ):
        policy.model.train()
        loss = ppo_loss(outputs := policy(given), given, policy.config)
        if auxiliary_loss := policy.hook("auxiliary_loss"):
            loss = loss + auxiliary_loss(outputs, given)
        loss.backward()
    expected, found = ([each.grad for each in policy.model.parameters()] for policy in (cpu, gpu))
    torch.testing.assert_close(found, expected, check_device=False, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", ["mlp", "shared", "entity", "master"])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_run_moves_between_a_gpu_and_a_cpu(name, threads, tmp_path):
    config, steps = replace(CONFIGS[name], threads=threads), 0
    for device in "cuda", "cpu", "cuda":
        longer = replace(config, device=device, steps=steps + 800)
        agent = load_agent(train(tmp_path, longer, resume=steps > 0))
        assert agent.training.steps >= steps + 800
        steps = agent.training.steps
    assert evaluate(agent, "random", 10).bullheads > 0


def test_an_own_module_learns_on_a_gpu_and_plays_on_the_cpu(tmp_path):
    agent = train(tmp_path, replace(CONFIGS["recurrent"], device="cuda"))
    assert {each.device.type for each in agent.model.parameters()} == {"cpu"}
    assert evaluate(agent, "random", 10).bullheads > 0
