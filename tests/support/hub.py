"""A stand-in for the Hugging Face Hub, on this machine."""

import hashlib
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.commands import NIMMT


@contextmanager
def local_hub(folder, cache):
    """It has `folder` as ann/bot. Gives a function that runs `nimmt`, and the paths asked for."""
    asked, commit = [], "c" * 40

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            place, _, name = self.path.rpartition("/")
            known = place in [f"/ann/bot/resolve/{each}" for each in ("main", "v1", commit)]
            data = (folder / name).read_bytes() if known else b""
            self.send_response(200 if known else 404)
            found = {"X-Repo-Commit": commit, "ETag": f'"{hashlib.sha256(data).hexdigest()}"'}
            for header in (found if known else {"X-Error-Code": "RepoNotFound"}).items():
                self.send_header(*header)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            return data

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    def run(*words):
        env = {k: v for k, v in os.environ.items() if "HF_" not in k and "PROXY" not in k.upper()}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        env |= {"HF_HOME": str(cache), "HF_HUB_DISABLE_TELEMETRY": "1"}
        return subprocess.run([NIMMT, *words], env=env, capture_output=True, text=True)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield run, asked
        server.shutdown()
