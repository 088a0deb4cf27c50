import os

import pytest

# Tests run side by side, so the numerical libraries keep to one thread each.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def rng():
    import numpy as np  # after the settings above

    return np.random.default_rng(0)
