"""A worker may die at any moment."""

import os
import subprocess
import sys

import pytest

KILLED_WHILE_SENDING = """
import os, signal, time
from concurrent.futures import BrokenExecutor
from multiprocessing.connection import Connection

from nimmt_agents.experiments import local_pool

def large_result():
    def send_half(self, data):
        os.write(self.fileno(), data[: len(data) // 2] if len(data) > 4 else data)
        if len(data) > 4:
            os.kill(os.getpid(), signal.SIGKILL)

    Connection._send = send_half
    return bytes(10**6)

pool = local_pool(2)
for future in pool.submit(time.sleep, 50), pool.submit(large_result):
    print(isinstance(future.exception(), BrokenExecutor))
pool.shutdown(kill_workers=True)
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="its pipes send whole messages")
def test_a_worker_that_dies_within_its_result_breaks_the_pool_and_nothing_hangs():
    command = [sys.executable, "-c", KILLED_WHILE_SENDING]
    done = subprocess.run(command, capture_output=True, text=True, timeout=40)
    assert (done.returncode, done.stdout.split()) == (0, ["True", "True"])
