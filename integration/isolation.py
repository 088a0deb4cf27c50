"""The guard for everything that starts Ray."""

import json
import os
import shutil
import subprocess


def require_loopback_only():
    if os.environ.get("RAY_USAGE_STATS_ENABLED") != "0" or _interfaces_up() != ["lo"]:
        raise RuntimeError(
            "Ray probes outside addresses, so it is only started where there are none. "
            "Put integration/loopback-only.sh in front of this command."
        )


def _interfaces_up():
    if not shutil.which("ip"):
        return None
    links = json.loads(subprocess.check_output(["ip", "-json", "link"]))
    return [link["ifname"] for link in links if "UP" in link["flags"]]
