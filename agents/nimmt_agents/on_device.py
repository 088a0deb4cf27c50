"""`jax_policy`: an agent as a function that JAX can trace."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nimmt_env import Entrant, load_agent


def jax_policy(agent: Any) -> Callable[[Any, Any], Any]:
    """`policy(view, key)`, which gives a slot action for each entry of a JAX View.

    The agent, or its spec, is a network's .npz or a bot whose own class says `traceable = True`.
    """
    from nimmt_env.jax import View  # first, since it names the extra if that is missing

    # isort: split
    from jax.errors import JAXTypeError

    from nimmt_agents.networks.traced import NETWORKS, network_actions, on_view

    named = agent.name if isinstance(agent, Entrant) else agent
    loaded: Any = agent.agent if isinstance(agent, Entrant) else load_agent(agent)
    if type(loaded) in NETWORKS:
        act: Callable[[Any, Any], Any] = partial(network_actions, loaded)
    elif vars(type(loaded)).get("traceable") is True:
        act = loaded.act
    else:
        raise ValueError(
            f"{named!r} cannot play in JAX. Use a baseline, heuristic, a network's .npz other "
            "than a master's, or a bot whose own class says traceable = True."
        )

    def policy(view: Any, key: Any) -> Any:
        if not isinstance(view, View):
            found = f"{type(view).__module__}.{type(view).__name__}"
            raise TypeError(f"Give a JAX View, as from env.view(states, seat), not {found}.")
        if hasattr(loaded, "check"):
            loaded.check(view.rules)
        try:
            return on_view(act, view, key)
        except JAXTypeError as error:
            raise ValueError(
                f"{named!r} cannot play {view.rules.variant} in JAX, since it needs the arrays' "
                "values. Let it play on the host, through env.to_tables."
            ) from error

    return policy
