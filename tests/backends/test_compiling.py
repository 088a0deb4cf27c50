"""numba's disk cache, and a numba that cannot run the kernels."""

import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import nimmt_env
from nimmt_env import BatchEnv, Tables, backends, playouts
from nimmt_env.backends.selftest import SelfTests
from support.forms import same

# A kernel that is quick to compile, and is made from other files than its own.
PROBE = """
from nimmt_env.backends.compiling import kernel
from nimmt_env.backends.kernel_helpers import derive

@kernel
def probe(key):
    return derive(key, 0)
"""
ASK = """
import numpy
from nimmt_env.backends.probe import probe
print(probe(numpy.uint64(1)), len(probe.stats.cache_hits))
"""


def python(code, folder=None, **environment):
    """Run `code` in a fresh interpreter, and return the words that it prints."""
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | environment
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.fixture
def package(tmp_path):
    source, copy = Path(nimmt_env.__file__).parent, tmp_path / "nimmt_env"
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "backends" / "probe.py").write_text(PROBE)
    return copy


@pytest.mark.slow
def test_an_edit_to_any_file_that_a_kernel_is_made_from_is_noticed(package):
    answers = [python(ASK, package.parent)[0]]
    for name, old, new in [
        ("backends/kernel_helpers.py", "np.uint64(27)", "np.uint64(28)"),
        ("engine/chance.py", "0x9E3779B9", "0x9E3779B8"),
    ]:
        before = (path := package / name).stat()
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        answers.append(python(ASK, package.parent)[0])
    assert len(set(answers)) == 3


@pytest.mark.slow
def test_a_cut_cache_file_is_compiled_again_and_mended(package):
    answer, _ = python(ASK, package.parent)
    for suffix in ("nbi", "nbc"):
        (path,) = package.rglob(f"*.{suffix}")
        path.write_bytes(path.read_bytes()[:40])
        assert python(ASK, package.parent) == [answer, "0"]
    assert python(ASK, package.parent) == [answer, "1"]


def test_kernels_work_where_nothing_is_writable(package):
    """A file stands wherever a cache folder would go, which stops the superuser too."""
    (blocked := package / "backends" / "__pycache__").touch()
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked / "folder"))
    assert python(ASK, package.parent, **places)[1] == "0"
    assert not list(package.parent.rglob("*.nbi"))


def test_a_full_disk_costs_only_the_cache(package):
    no_room = (
        "import resource, signal\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_IGN)\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    )
    assert python(no_room + ASK, package.parent)[1] == "0"
    assert not list(package.rglob("*.nb?"))


def test_our_kernels_come_from_the_cache():
    BatchEnv(1, backend="numba")
    counts = python(
        "import nimmt_env\n"
        "from nimmt_env.backends import step as k\n"
        "from nimmt_env.backends.observations import _features\n"
        "nimmt_env.BatchEnv(1)\n"
        "for kernel in k.deal, k.admit, k.advance, k.legal, k.random_actions, _features:\n"
        "    print(len(kernel.stats.cache_hits), len(kernel.stats.cache_misses))",
        NUMBA_CACHE_DIR=os.environ.get("NUMBA_CACHE_DIR", ""),
    )
    assert counts == ["1", "0"] * 6


def refuse(*_):
    raise RuntimeError("Failed in nopython mode\npipeline")


def do_nothing(*_):
    return False


def everything(backend):
    batch, rng = BatchEnv(3, backend=backend), np.random.default_rng(0)
    steps = [batch.reset(seed=0), batch.step(batch.random_actions(rng))]
    return [*steps, playouts(batch.view(0), rng, 4, backend=backend)]


@pytest.mark.parametrize(
    ("kernel", "broken", "cause"),
    [
        ("step.deal", refuse, "RuntimeError: Failed in nopython mode pipeline"),
        ("step.advance", do_nothing, "its results differ"),
        ("observations._features", refuse, "RuntimeError"),
        ("playouts._play_out", refuse, "RuntimeError"),
        ("playouts._play_out", do_nothing, "its results differ"),
    ],
)
def test_a_numba_that_fails_gives_way_with_one_warning(monkeypatch, kernel, broken, cause):
    monkeypatch.setattr(f"nimmt_env.backends.{kernel}", broken)
    monkeypatch.setattr(backends, "_SELF_TESTS", SelfTests())
    with pytest.raises(ValueError, match=cause):
        everything("numba")
    monkeypatch.setattr(backends, "_SELF_TESTS", SelfTests())
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        assert same(everything("auto"), everything("numpy"))
        assert same(everything("auto"), everything("numpy"))
    assert [cause in str(warning.message) for warning in heard] == [True]
    assert Tables.deal(1).backend == "numpy"


def test_a_numba_that_cannot_be_imported_gives_way(tmp_path):
    (tmp_path / "numba.py").write_text("raise OSError('libllvmlite.so is not there')")
    printed = python(
        "import warnings, nimmt_env\n"
        "with warnings.catch_warnings(record=True, action='always') as heard:\n"
        "    print(*(nimmt_env.BatchEnv(1).backend for _ in range(2)), len(heard))\n"
        "print(heard[0].message)",
        tmp_path,
    )
    assert printed[:3] == ["numpy", "numpy", "1"] and "libllvmlite.so" in printed


@pytest.mark.filterwarnings("error")
def test_a_numba_that_is_absent_or_switched_off_is_no_fault(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert BatchEnv(2).backend == "numpy"
    monkeypatch.setitem(sys.modules, "numba", None)
    batch = BatchEnv(2, threads=2)
    assert batch.backend == "numpy" and batch.reset(seed=0).mask.any()
    with pytest.raises(ValueError, match="`fast` extra"):
        BatchEnv(2, backend="numba")


def test_the_import_and_the_numpy_backend_load_nothing_heavy():
    loaded = python(
        "import sys, nimmt_env\n"
        "nimmt_env.parallel_env(backend='numpy').reset(); print(*sys.modules)"
    )
    heavy = {"numba", "torch", "scipy", "rich", "typer", "PIL", "matplotlib", "psutil"}
    assert "nimmt_env" in loaded and not heavy & set(loaded)
