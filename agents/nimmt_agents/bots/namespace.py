"""Lines that run on a numpy View and on a JAX one take their array functions from the View."""

from typing import Any

from nimmt_env import View


def namespace(view: View) -> Any:
    """`numpy` or `jax.numpy`."""
    return view.hand.__array_namespace__()
