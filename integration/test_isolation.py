"""Nothing runs, and Ray does not start, without the network namespace."""

import os
import subprocess
from pathlib import Path

import pytest
from isolation import require_loopback_only

SCRIPT = Path(__file__).with_name("loopback-only.sh")


def fake(program, body, folder, monkeypatch):
    (folder / program).write_text(f"#!/bin/sh\n{body}\n")
    (folder / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


def test_the_script_runs_nothing_without_a_namespace(tmp_path, monkeypatch):
    fake("unshare", "exit 1", tmp_path, monkeypatch)
    run = subprocess.run([SCRIPT, "echo", "ran"], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (2, "")
    assert "cannot make a network namespace" in run.stderr


def test_the_script_passes_on_the_exit_status():
    assert subprocess.run([SCRIPT, "sh", "-c", "exit 7"]).returncode == 7


def test_the_guard_refuses_a_second_interface(tmp_path, monkeypatch):
    links = '[{"ifname": "lo", "flags": ["UP"]}, {"ifname": "eth0", "flags": ["UP"]}]'
    fake("ip", f"echo '{links}'", tmp_path, monkeypatch)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    with pytest.raises(RuntimeError, match=r"loopback-only\.sh"):
        require_loopback_only()
