import jax
import pytest


@pytest.fixture
def quick_compiling():
    """Most of these tests spend their time compiling, and little running."""
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", before)
