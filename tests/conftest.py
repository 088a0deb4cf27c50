import os
import random
import secrets
import sys
from pathlib import Path

import pytest

# Tests run side by side, so the numerical libraries keep to one thread each.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("NIMMT_CACHE_DIR", str(Path(__file__).parents[1] / ".pytest_cache" / "code"))

if os.name == "nt":  # these send POSIX signals, set resource limits or make symbolic links
    collect_ignore = [
        "backends/test_compiling.py",
        "datasets/test_shards.py",
        "records/test_appending.py",
        "runs/test_nothing_lost.py",
    ]


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    """Whatever a test leaves unseeded draws the same in every run, and in any order of tests."""
    import numpy as np  # after the settings above

    entropy = random.Random(0).getrandbits
    monkeypatch.setattr(secrets, "randbits", entropy)
    monkeypatch.setattr(np.random.bit_generator, "randbits", entropy)
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)


@pytest.fixture
def uncompiled(monkeypatch):
    """For a test of many rules and few tables, which would spend its time compiling."""
    monkeypatch.setattr("nimmt_env.backends.selftest.passes", lambda: False)


@pytest.fixture
def rng():
    import numpy as np

    return np.random.default_rng(0)
