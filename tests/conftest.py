import os

import pytest

# Tests run side by side, so the numerical libraries keep to one thread each.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

if os.name == "nt":  # these send POSIX signals, set resource limits or make symbolic links
    collect_ignore = [
        "backends/test_compiling.py",
        "datasets/test_shards.py",
        "records/test_appending.py",
        "runs/test_nothing_lost.py",
    ]


@pytest.fixture
def rng():
    import numpy as np  # after the settings above

    return np.random.default_rng(0)
