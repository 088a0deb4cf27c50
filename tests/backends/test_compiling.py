"""The disk cache of compiled code, and an llvmlite that cannot run it."""

import os
import subprocess
import sys
import warnings

import numpy as np
import pytest

from nimmt_env import BatchEnv, Tables, playouts
from nimmt_env.backends import kernel, selftest
from support.forms import same

ASK = """
import numpy, nimmt_env
from nimmt_env.backends import kernel
written, text = [], kernel._text
kernel._text = lambda *given: written.append(1) or text(*given)
print(nimmt_env.Tables.deal(1, 0, players=2, hand_size=2{more}).hands.sum(), len(written))
"""
OTHER_WIDTH = """
import numpy as np, nimmt_env
from nimmt_env.backends import jit
jit.LANES, jit.SHUFFLES = 96 - jit.LANES, False
def play(backend):
    env, rng = nimmt_env.BatchEnv(150, players=2, backend=backend), np.random.default_rng(0)
    steps = [env.reset(0), *(env.step(env.random_actions(rng)) for _ in range(15))]
    return [*map(vars, steps)], nimmt_env.playouts(env.view(0)[:2], rng, 70, backend=backend)
np.testing.assert_equal(play("numpy"), play("numba"))
print("alike")
"""


def python(code, folder=None, **environment):
    """Run `code` in a fresh interpreter, and return the words that it prints."""
    environment = os.environ | environment
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def ask(cache, before="", more=""):
    """The sum of a deal, and how many kernels were compiled for it."""
    return python(before + ASK.format(more=more), NIMMT_CACHE_DIR=str(cache))


@pytest.mark.slow
def test_code_comes_from_the_cache_unless_it_is_damaged_or_of_another_game(tmp_path):
    answer, compiled = ask(tmp_path)
    assert compiled == "2" and ask(tmp_path) == [answer, "0"]
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:-40] + bytes(40))
    assert ask(tmp_path) == [answer, "2"]
    assert ask(tmp_path, more=", cards=50")[1] == "1"
    assert ask(tmp_path) == [answer, "0"]


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (blocked := tmp_path / "file").touch()  # which stops the superuser too
    no_room = (
        "import resource, signal\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_IGN)\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    )
    assert ask(blocked / "folder")[1] == ask(tmp_path, no_room)[1] == "2"
    assert list(tmp_path.iterdir()) == [blocked]


@pytest.mark.slow
def test_the_other_width_of_block_plays_alike_without_x86s_shuffle():
    printed = python(OTHER_WIDTH)
    assert printed == ["alike"]


@pytest.fixture
def unchecked():
    """As if this process had not yet tried llvmlite."""
    forget = selftest.obstacle.cache_clear, selftest.passes.cache_clear
    yield [each() for each in forget]
    [each() for each in forget]


def refuse(*_):
    raise RuntimeError("LLVM IR parsing\nerror")


def do_nothing(*_):
    return lambda *_: None


def everything(backend):
    batch, rng = BatchEnv(3, backend=backend), np.random.default_rng(0)
    steps = [batch.reset(seed=0), batch.step(batch.random_actions(rng))]
    return [*steps, playouts(batch.view(0), rng, 4, backend=backend)]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [(refuse, "RuntimeError: LLVM IR parsing error"), (do_nothing, "its results differ")],
)
def test_an_llvmlite_that_fails_gives_way_with_one_warning(monkeypatch, unchecked, broken, cause):
    monkeypatch.setattr(kernel.jit, "kernel", broken)
    with pytest.raises(ValueError, match=cause):
        everything("numba")
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        assert same(everything("auto"), everything("numpy"))
        assert same(everything("auto"), everything("numpy"))
    assert [cause in str(warning.message) for warning in heard] == [True]
    assert Tables.deal(1).backend == "numpy"


def test_an_llvmlite_that_cannot_be_imported_gives_way(tmp_path):
    (tmp_path / "llvmlite.py").write_text("raise OSError('libllvmlite.so is not there')")
    printed = python(
        "import warnings, nimmt_env\n"
        "with warnings.catch_warnings(record=True, action='always') as heard:\n"
        "    print(*(nimmt_env.BatchEnv(1).backend for _ in range(2)), len(heard))\n"
        "print(heard[0].message)",
        tmp_path,
    )
    assert printed[:3] == ["numpy", "numpy", "1"] and "libllvmlite.so" in printed


@pytest.mark.filterwarnings("error")
def test_an_llvmlite_that_is_absent_is_no_fault(monkeypatch, unchecked):
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    batch = BatchEnv(2, threads=2)
    assert batch.backend == "numpy" and batch.reset(seed=0).mask.any()
    with pytest.raises(ValueError, match="`fast` extra"):
        BatchEnv(2, backend="numba")


def test_the_import_and_the_numpy_backend_load_nothing_heavy():
    loaded = python(
        "import sys, nimmt_env\n"
        "nimmt_env.parallel_env(backend='numpy').reset(); print(*sys.modules)"
    )
    heavy = {"llvmlite", "torch", "scipy", "rich", "typer", "PIL", "matplotlib", "psutil"}
    assert "nimmt_env" in loaded and not heavy & set(loaded)
