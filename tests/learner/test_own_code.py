"""A user's own module, encoder and loss, through the public names alone."""

import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from typer.testing import CliRunner

from nimmt_agents import evaluate, ladder
from nimmt_env import Driver, Rules, Tables, load_agent
from nimmt_training import Collector, Config, League, Policy, cli, ppo_loss, train, train_seeds
from support import modules
from support.commands import bot, nimmt
from support.modules import Hand, Net, Recurrent
from support.reference import VARIANTS
from support.runs import LEAGUE, TINY, logged, updated

OWN = replace(LEAGUE, policy="mine.py:Net", width=None, tables=16, steps=500, exploiter_every=200)
ONCE = replace(TINY, policy=Net, width=None, tables=8, steps=1)


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copy(modules.__file__, "mine.py"))


@pytest.mark.parametrize("policy", ["mine.py:Net", "mine.py:Recurrent"])
def test_a_module_trains_in_the_whole_league_and_resumes_from_anywhere(policy, monkeypatch):
    config = replace(OWN, policy=policy, observation="mine.py:Hand", snapshot_every=100)
    agent = train("run", config)
    assert agent == f"{Path('run/agent.npz')},policy={policy},observation=mine.py:Hand"
    with np.load("run/checkpoint.npz") as stored:
        assert {"snapshots", "exploiters"} < {name.partition("/")[0] for name in stored}
    before = evaluate(agent, deals=20, players=3)
    monkeypatch.chdir("run")
    assert evaluate(train(".", resume=True), deals=20, players=3).margin == before.margin
    longer = train(".", replace(config, steps=1000), resume=True)
    assert load_agent(longer).training.steps >= 1000


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [{"policy": "mine.py:Net"}, {"policy": Recurrent, "observation": Hand()}],
    ids=["file", "class"],
)
def test_it_trains_with_workers_and_plays_alike_with_workers(code):
    agent = train("run", replace(OWN, threads=2, snapshot_every=100, **code))
    alone, shared = (evaluate(agent, deals=40, workers=count) for count in (1, 2))
    assert alone.margin == shared.margin


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("policy", "actions"), [(Net, "card"), (Recurrent, "slot")])
def test_it_trains_in_every_variant(variant, policy, actions):
    rules = Rules(variant=variant, players=2)
    training = updated(replace(ONCE, rules=rules, policy=policy, actions=actions, tables=2), 0)
    before = training.agent().weights["model/actor.bias"]
    training.update()
    assert (training.agent().weights["model/actor.bias"] != before).any()
    assert evaluate(training.agent(), "random", 2, rules=rules, rotate=False).bullheads > 0


def test_a_class_gives_a_live_agent_and_its_file_needs_the_class_again():
    class Local(Net):
        pass

    before = random.getstate(), torch.get_rng_state()
    agent = train("run", config := replace(ONCE, policy=Local, policy_kwargs={"hidden": 4}))
    assert random.getstate() == before[0] and torch.equal(torch.get_rng_state(), before[1])
    assert agent.model.actor.in_features == 4
    view, again = Tables.deal(9, 0).view(0), load_agent("run/agent.npz", policy=Local)
    assert (agent.policy(view) == again.policy(view)).all()
    with pytest.raises(ValueError, match=r"<Local> was given as an object.*resume=True"):
        train("run", resume=True)
    assert train("run", replace(config, steps=200), resume=True).training.steps >= 200


def test_opening_its_file_runs_no_code_that_was_not_named(mine):
    train("run", replace(ONCE, policy="mine.py:Net", observation="mine.py:Hand", loss=ppo_loss))
    mine.write_text("open('ran', 'w')")
    for spec in ("run/agent.npz", "run/agent.npz,policy=support.modules:Net"):
        with pytest.raises(ValueError, match=r"npz,policy=mine\.py:Net,observation=mine\.py:Hand"):
            load_agent(spec)
    assert load_agent("run/agent.npz", policy=Net, observation=Hand()).stateless
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("nn.Tanh()", "nn.Sigmoid()", "other outputs"),
        ("view.hand / 104", "view.hand / 10", "other outputs"),
        ("view.hand / 104", "view.hand / 104 + (view.turn > 7)[:, None]", "other outputs"),
        ("hidden=16", "hidden=8", "do not fit the policy mine.py:Net"),
    ],
)
def test_code_that_has_changed_is_refused(mine, old, new, message):
    agent = train("run", replace(ONCE, policy="mine.py:Net", observation="mine.py:Hand"))
    mine.write_text(mine.read_text() + "# a harmless edit\n")
    load_agent(agent)
    mine.write_text(mine.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        load_agent(agent)


def test_a_resume_takes_changed_code_only_once_the_agent_file_is_gone(mine):
    train("run", replace(ONCE, policy="mine.py:Net"))
    before = Path("run/agent.npz").read_bytes()
    mine.write_text(mine.read_text().replace("Tanh", "Sigmoid"))
    with pytest.raises(ValueError, match=r"other outputs.* delete agent\.npz"):
        train("run", resume=True)
    assert Path("run/agent.npz").read_bytes() == before
    Path("run/agent.npz").unlink()
    assert isinstance(load_agent(train("run", resume=True)).model.body[2], nn.Sigmoid)


def test_a_potential_may_be_unsigned_and_kept_in_one_array():
    def potential(_, tables):
        level[: len(tables)] = 200 - tables.scores
        return level[: len(tables)]

    level = np.zeros((8, 4), np.uint8)
    config = replace(ONCE, **having(potential=potential))
    assert updated(config, 0).update()["rollout/ep_rew_mean"] == pytest.approx(-20, abs=10)


def test_an_edit_during_a_run_does_not_stop_it(mine):
    config = replace(ONCE, policy="mine.py:Net", steps=200, evaluate_every=1)
    train("run", config, callback=lambda _: mine.write_text(mine.read_text() + "\n"))
    assert len(logged(Path("run"))) > 1


def test_a_missing_file_is_named_and_the_folder_stays_good(mine):
    train("run", config := replace(ONCE, policy="mine.py:Net"))
    before = Path("run/checkpoint.npz").read_bytes()
    mine.rename("gone.py")
    with pytest.raises(ValueError, match=r"no file .*mine\.py"):
        train("run", replace(config, steps=200), resume=True)
    assert Path("run/checkpoint.npz").read_bytes() == before


def returning(change):
    class Faulty(Net):
        def forward(self, obs):
            return change(*super().forward(obs))

    return {"policy": Faulty}


def having(**methods):
    return {"policy": type("Faulty", (Net,), methods)}


class Forgetful(Net):
    shift = 0

    def forward(self, obs):
        self.shift += self.training
        return super().forward(obs + self.shift)


class Undefined(Hand):
    def encode(self, view):
        return super().encode(view) * np.nan


class Short(Hand):
    def encode(self, view):
        return super().encode(view)[:, 0]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (returning(lambda x, v: (x, v[:, None])), r"Faulty.* values of shape \(\d+,\)\..*, 1\)"),
        (returning(lambda x, v: (x[:, :10], v)), r"Faulty.* logits of shape \(\d+, 15\)"),
        (returning(lambda x, v: x), "Faulty.* must return tensors"),
        (returning(lambda x, v: (x, v * np.nan)), "Faulty.* NaN"),
        (returning(lambda x, v: (x, (0 * v).sqrt())), "Faulty.* a gradient that is NaN"),
        (returning(lambda x, v: 1 / 0), "Faulty.* raised ZeroDivisionError"),
        (returning(lambda x, v: (x, v, {"margins": v})), '"margins" of .*Faulty.* shape'),
        (having(potential=lambda _, t: t.scores[:, :1]), r"potential.*Faulty.*, 4\), not .*, 1\)"),
        (having(potential=lambda _, t: t.scores * np.nan), "potential.*Faulty.* NaN"),
        (having(potential=lambda _, t: t.scores) | {"reward": "win"}, "leave out reward='win'"),
        (having(targets=lambda _, v, h, r: {"x": h.reshape(-1, 10)}), "targets.*Faulty.* 'x'"),
        (having(targets=lambda _, v, h, r: h), "targets.*Faulty.* a dict"),
        (having(auxiliary_loss=lambda _, out, b: out.values), "auxiliary_loss.*Faulty.* scalar"),
        (having(optimizers=lambda m: torch.optim.SGD(m.parameters())), "optimizers.* a dict"),
        (having(export=lambda _, weights: weights), "export.*Faulty.* an agent"),
        ({"policy": "mine.py:Nett"}, "Unknown attribute of mine.py 'Nett'"),
        ({"policy": "theirs.py:Net"}, r"no file .*theirs\.py"),
        ({"policy": "mine.py"}, "mine.py:attribute"),
        ({"policy": Net(Hand().space(Rules()), type("", (), {"n": 2}))}, "not an instance"),
        ({"policy_kwargs": {"depth": 2}}, "Building the policy .*Net raised TypeError"),
        ({"policy_kwargs": {"hidden": object()}}, "as JSON"),
        ({"observation": Short()}, r"observation of policy .*Net has shape"),
        ({"observation": "planes", "table_sizes": (2, 4)}, "another size"),
        ({"observation": Hand(), "policy": "mlp"}, "needs a module of your own"),
        ({"loss": lambda outputs, *_: outputs.values}, "loss <<lambda>>.* scalar"),
        ({"loss": lambda *given: ppo_loss(*given) / 0}, "loss <<lambda>>.* is NaN or infinite"),
        ({"loss": "mine.py:stop"}, "loss mine.py:stop .*raised TypeError"),
        ({"policy": Forgetful}, "Forgetful depends on something outside its state_dict"),
        ({"observation": Undefined}, "observation of policy .*NaN"),
        ({"opponents": load_agent("greedy")}, "opponents must be a spec"),
        ({"start": "champion"}, "start must name"),
        ({"device": "gpu"}, "cannot use device='gpu'"),
    ],
)
def test_a_fault_is_named_and_leaves_no_folder(code, message):
    with pytest.raises((ValueError, TypeError), match=message):
        train("run", replace(ONCE, **code))
    assert not Path("run").exists()


def test_a_later_nan_keeps_the_last_checkpoint():
    def spoil(update):
        if update.steps > 100:
            update.model.actor.bias.data[:] = np.nan

    config = replace(ONCE, steps=999, checkpoint_every=1)
    with pytest.raises(ValueError, match=r"Net.* NaN.* keeps the checkpoint of step") as raised:
        train("run", config, callback=spoil)
    assert f"step {load_agent('run/agent.npz', policy=Net).training.steps:,}." in str(raised.value)
    assert load_agent(train("run", resume=True)).training.steps >= 999


@pytest.mark.parametrize("policy", [Net, "entity"])
def test_a_loss_replaces_ppos_and_gets_this_updates_rate(policy):
    def critic_only(outputs, batch, config):
        rates.append(config.learning_rate)
        return outputs.values.square().mean()

    rates, config = [], replace(ONCE, policy=policy, loss=critic_only, learning_rate=0.01)
    training = updated(config, 0)
    before, metrics = training.agent().weights, training.update(progress_remaining=0.25)
    moved = {
        name for name, each in training.agent().weights.items() if (each != before[name]).any()
    }
    assert "model/actor.bias" not in moved and moved & {"model/critic.bias", "critic_head"}
    assert set(rates) == {0.005} and metrics["train/approx_kl"] >= 0
    assert "train/size" in updated(replace(config, loss="mine.py:squared"), 0).update()


def test_a_module_may_change_its_inputs_in_place():
    class InPlace(Recurrent):
        def forward(self, obs, memory):
            return super().forward(obs.mul_(9), memory.add_(1))

    policy = Policy(config := replace(ONCE, policy=InPlace))
    with League(config) as league:
        batch = Collector(policy, league).collect()
    torch.testing.assert_close(policy(batch).values, batch.value)
    assert batch.obs.max() <= 1


def test_each_file_gets_the_modules_beside_it_also_when_it_imports_late(mine):
    late = mine.read_text().replace("nn.Tanh()", "__import__('parts').Activation()")
    for name in ("ReLU", "Sigmoid"):
        bot(Path(name, "parts.py").absolute(), f"from torch.nn import {name} as Activation")
        Path(name, "net.py").write_text(late)
        model = updated(replace(ONCE, policy=f"{name}/net.py:Net")).agent().model
        assert type(model.body[2]).__name__ == name
    Path("Sigmoid/parts.py").unlink()
    with pytest.raises(ValueError, match="No module named 'parts'"):
        updated(replace(ONCE, policy="Sigmoid/net.py:Net"))


def test_lazy_layers_and_masks_of_minus_infinity_train_and_dropout_is_warned_of():
    class Modern(Net):
        def __init__(self, *spaces):
            super().__init__(*spaces)
            self.body = nn.Sequential(nn.LazyLinear(16), nn.Dropout())

        def forward(self, obs):
            logits, values = super().forward(obs)
            return logits.masked_fill(torch.arange(15) == 14, -np.inf), values

    with pytest.warns(UserWarning, match="Dropout of policy <Modern>"):
        first, again = (train(name, replace(ONCE, policy=Modern)) for name in "ab")
    np.testing.assert_equal(first.weights, again.weights)


def test_a_nan_is_never_saved():
    config = replace(ONCE, steps=200, checkpoint_every=1)
    with pytest.raises(ValueError, match="keeps the checkpoint"):
        train("run", config, callback=lambda u: u.steps >= 200 and u.model.header.fill_(np.nan))
    with np.load("run/checkpoint.npz") as stored:
        assert stored["policy/0/header"] == -np.inf


def test_an_agent_from_the_public_parts_records_its_rules():
    Policy(replace(ONCE, rules=Rules(row_choice="cheapest"))).agent().save("bot.npz")
    with pytest.raises(ValueError, match="trained with row_choice='cheapest'"):
        evaluate("bot.npz,policy=mine.py:Net", deals=2)


def test_a_ladder_takes_the_kept_agents():
    train("run", replace(ONCE, policy="mine.py:Net", steps=100, keep_every=1))
    assert len(ladder("run/agents,policy=mine.py:Net", games=1).ranking) == 2


def test_a_width_that_the_module_cannot_see_is_reported():
    with pytest.warns(UserWarning, match="width=32 has no effect"):
        updated(replace(ONCE, width=32), 0)


def test_a_recurrent_module_trains_on_what_it_plays_with(rng):
    """The arena's agent, the collector and the unrolled batch all give one distribution."""
    config = replace(ONCE, policy=Recurrent, rules=Rules(rounds=2), tables=6, opponents="lowest")
    policy, dealt, deal = Policy(config), [], Tables.deal
    with League(config) as league, pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Tables, "deal", lambda *a, **k: dealt.append(deal(*a, **k)) or dealt[0].copy()
        )
        batch = Collector(policy, league).collect()
    assert batch.first.sum() == 3 and len(batch) >= 60
    for part in (batch, batch[5:33], *batch.minibatches(16, rng)):
        torch.testing.assert_close(policy(part).logits.softmax(1), part.logits.exp())

    agent, lines = policy.agent(), iter(range(int(batch.done.nonzero()[0]) + 1))
    agent.sample = True

    class Replay:
        def act(self, view, rng):
            np.testing.assert_allclose(
                agent.policy(view)[0], batch.logits[at := next(lines)].exp(), atol=1e-6
            )
            agent.act(view, rng)
            return batch.action[at, None].numpy()

    Driver(dealt[0][[0]], [Replay(), *["lowest"] * 3], rng).run()
    assert next(lines, None) is None


def test_gradients_flow_back_through_the_memory():
    policy = Policy(config := replace(ONCE, policy=Recurrent))
    with League(config) as league:
        batch = Collector(policy, league).collect()
    batch.obs.requires_grad_()
    start = int(batch.first.nonzero()[1])
    policy(batch).values[start + 2].backward()
    assert batch.obs.grad.any(dim=1).nonzero()[:, 0].tolist() == [start, start + 1, start + 2]


def test_seeds_starts_and_exploits():
    config = replace(ONCE, policy="mine.py:Net", policy_kwargs={"hidden": 4})
    first, second = map(load_agent, specs := train_seeds("seeds", config, 2))
    assert (first.weights["model/actor.bias"] != second.weights["model/actor.bias"]).all()
    started = updated(replace(config, start=specs[1]), 0).agent()
    np.testing.assert_equal(started.weights, second.weights)

    small = ["--set=tables=8", "--set=evaluate_deals=2", "--set=threads=1", "--steps=1"]
    for run, flags in enumerate([[specs[0]], ["lowest", "--set=policy=mine.py:Net"]]):
        printed = CliRunner().invoke(cli.app, [f"--run={run}", *small, "--exploit", *flags]).output
        assert "agent.npz,policy=mine.py:Net" in printed and "best response gains" in printed
    assert json.loads(Path("0/config.json").read_text())["start"] == specs[0]


@pytest.mark.slow
def test_the_commands_take_the_spec():
    agent = train("run", replace(ONCE, policy="mine.py:Net"))
    assert nimmt("arena", agent, "--deals=4", "--isolate").returncode == 0
    assert "runs no code unless you name it" in nimmt("arena", "run/agent.npz").stderr
    assert updated(replace(TINY, league={agent: 1})).steps


def test_device_auto_takes_a_gpu_only_where_there_is_one():
    wanted = "cuda" if torch.cuda.is_available() else "cpu"
    assert (
        updated(Config(policy="entity", tables=4, device="auto")).learner.policy.device.type
        == wanted
    )
