"""An agent makes the same moves in JAX as in numpy."""

import jax
import numpy as np
import pytest
from jax_play import ENV, KEY, TABLES, assert_same_moves, moments, quickly

from nimmt_agents import jax_policy
from nimmt_agents.bots.baselines import Lowest
from nimmt_agents.bots.styles import Style
from nimmt_env import Phase, load_agent
from nimmt_env.jax import make
from support.paths import SAMPLES

pytestmark = quickly
BOTS = ["lowest", "highest", "greedy", "heuristic", "median", "zigzag", "echo", "runs", "champion"]
NETWORKS = ["entity-v2.npz", "mlp-v1.npz", "normalised-v2.npz"]


@pytest.mark.parametrize("name", [*BOTS, *NETWORKS])
def test_the_moves_are_numpys(name, rng):
    assert_same_moves(load_agent(SAMPLES / name if name in NETWORKS else name), ENV, rng)


@pytest.mark.parametrize("variant", ["flip", "pro"])
def test_heuristic_flips_and_drafts_as_in_numpy(variant, rng):
    assert_same_moves(load_agent("heuristic"), make(variant=variant, players=2), rng)


def test_heuristic_uses_specials_only_on_the_host():
    env = make(variant="buffalo")
    with pytest.raises(ValueError, match="cannot play buffalo in JAX"):
        jax.eval_shape(lambda key: jax_policy("heuristic")(env.view(env.reset(key), 0), key), KEY)


def test_a_network_that_samples_draws_from_its_policy(rng):
    agent, tables = load_agent(SAMPLES / "mlp-v1.npz", sample=True), next(moments(ENV, rng))
    draw = jax.jit(jax.vmap(jax_policy(agent), (None, 0)))
    drawn = draw(ENV.view(ENV.from_tables(tables), 0), jax.random.split(KEY, 4000))
    shares = np.eye(15)[drawn].mean(axis=0)
    np.testing.assert_allclose(shares, agent.policy(tables.view(0)), atol=0.04)


def test_the_styles_moves_are_numpys(rng):
    def moves(styles, view, draws):
        return styles.slots(view, draws[0], draws[1:]), styles.row_actions(view, draws[:4].T)

    traced, same = jax.jit(moves), []
    for tables in moments(ENV, rng):
        seats, styles = tables.deciding.argmax(axis=1), Style.draw(TABLES, rng)
        draws, view = rng.random((11, TABLES), np.float32), tables.view(seats)
        found = traced(styles, ENV.view(ENV.from_tables(tables), seats), draws)
        for phase, a, b in zip(
            (Phase.PLAY, Phase.ROW), found, moves(styles, view, draws), strict=True
        ):
            same += np.equal(a, b)[view.phase == phase].tolist()
    assert len(same) > 10 * TABLES
    assert np.mean(same) > 0.98  # numpy adds up their keys in 64 bits


def test_a_bot_must_itself_say_that_it_can_be_traced():
    class Heir(Lowest):
        pass

    for agent in ("search", Heir()):
        with pytest.raises(ValueError, match="cannot play in JAX"):
            jax_policy(agent)


def test_a_policy_says_where_to_get_a_view():
    with pytest.raises(TypeError, match=r"env\.view"):
        jax_policy("greedy")(ENV.reset(KEY), KEY)


def test_an_agent_refuses_the_rules_that_it_refuses_in_numpy():
    env = make(hand_size=12)
    with pytest.raises(ValueError, match="classic"):
        jax.eval_shape(lambda key: jax_policy("champion")(env.view(env.reset(key), 0), key), KEY)
