"""Tables on a GPU, and on several devices. A test of those has a process with two CPU devices."""

import os
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
from jax_play import KEY, SHORT, TABLES, assert_same

from nimmt_agents import jax_policy
from nimmt_env.jax import AutoReset, JaxMARL, make, rollout

ENV, BY_TABLE = AutoReset(SHORT), jax.P("tables")


def play(keys):
    """Steps into a second round, and a rollout from there."""

    def step(states, _):
        after = jax.vmap(ENV.step)(states, jax.vmap(ENV.legal)(states).argmax(axis=-1))
        return after, None

    states, _ = jax.lax.scan(step, jax.vmap(ENV.reset)(keys), length=7)
    after, played = rollout(ENV, lambda view, _: view.greedy_slot, states, KEY)
    return after, jax.vmap(ENV.observe)(after), played.reward.sum(axis=0)


def test_only_a_cpu_branches_on_the_tables():
    traced = jax.jit(play).trace(jax.random.split(KEY, TABLES))
    on_a_flag = r'(%\d+) = stablehlo.convert .*<i1>.*\n(.*constant.*\n)*.*stablehlo.case"\(\1\)'
    for platform, branches in (("cpu", 3), ("cuda", 0)):
        text = traced.lower(lowering_platforms=(platform,)).as_text()
        assert len(re.findall(on_a_flag, text)) == branches


def test_an_agents_products_keep_their_precision_on_a_gpu():
    def move(key):
        return jax_policy("champion")(env.view(env.reset(key), 0), key)

    env = make()
    text = jax.jit(move).trace(KEY).lower(lowering_platforms=("cuda",)).as_text()
    products = [line for line in text.splitlines() if "dot_general" in line]
    assert products
    assert all("HIGHEST" in line for line in products)


def the_rest(keys):
    """Each other way in, with arguments that are sharded and ones that are not."""
    env = make(observation="entities", actions="card", reward="relative")
    marl, states = JaxMARL(env), jax.vmap(env.reset)(keys)
    view, (_, begun) = env.view(states, 1), jax.vmap(marl.reset)(keys)
    masks, zeros = jax.vmap(marl.get_avail_actions)(begun), np.zeros(TABLES, int)
    return (
        jax.vmap(marl.step)(keys, begun, jax.tree.map(lambda mask: mask.argmax(axis=1), masks)),
        jax.vmap(env.step, (None, 0))(env.reset(KEY), states.scores),
        jax.vmap(jax.vmap(env.reset))(jax.vmap(jax.random.split)(keys)),
        (env.observe(view), env.legal(view), view.table, view.history, view.row_outlook),
        (view.landing(view.hand, 0), view.random_actions(KEY), view.routine_actions(zeros, KEY)),
        env.from_slots(jax_policy("champion")(view, KEY), view),
        rollout(env, lambda *_: zeros, states, KEY)[0],
    )


def on_two_devices():
    jax.config.update("jax_disable_most_optimizations", True)
    keys, auto = jax.random.split(KEY, TABLES), jax.sharding.Mesh(jax.devices(), ["tables"])
    expected = jax.jit(play)(keys)
    by_hand = jax.jit(jax.shard_map(play, mesh=auto, in_specs=BY_TABLE, out_specs=BY_TABLE))(keys)
    with jax.set_mesh(jax.make_mesh((2,), ("tables",), (jax.sharding.AxisType.Explicit,))):
        keys = jax.device_put(keys, BY_TABLE)
        explicit, others = jax.jit(play)(keys), jax.jit(the_rest).trace(keys).out_info
    for found in (by_hand, explicit):
        assert_same(found, expected)
    for leaf in jax.tree.leaves((by_hand, explicit, others)):
        assert leaf.sharding.spec[0] == "tables"


def test_tables_shard_over_devices():
    code = "import test_jax_devices as tests; tests.on_two_devices()"
    devices = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    how = {"cwd": Path(__file__).parent, "env": devices, "text": True}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, **how)
    assert done.returncode == 0, done.stderr
