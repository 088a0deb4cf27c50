"""The main job from a built wheel, in a new environment outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

from support.commands import serving

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_the_main_job(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))

    def run(*command, check=True):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    run(sys.executable, "-m", "build", "--outdir", "dist", ROOT)  # by way of the source archive
    run(sys.executable, "-m", "venv", "venv")
    (wheel,), tools = tmp_path.glob("dist/*.whl"), tmp_path / "venv" / "bin"
    install = tools / "pip", "install", "--constraint", ROOT / "constraints.txt"

    run(*install, wheel)
    assert "torch" not in run(tools / "pip", "list").stdout
    ranked = run(tools / "nimmt", "arena", "random", "champion", "--deals", "200", "--json")
    assert json.loads(ranked.stdout)["ranking"][0]["agent"] == "champion"
    assert "`train` extra" in run(tools / "nimmt-train", check=False).stderr

    solving, writing = ("exploitability", "greedy"), ("dataset", "greedy", "--games=9", "--out=d")
    for extra, job in {"openspiel": solving, "data": (*writing, "--minari=greedy-v0")}.items():
        assert f"`{extra}` extra" in run(tools / "nimmt", *job, check=False).stderr
        run(*install, f"{wheel}[{extra}]")
        assert "greedy" in run(tools / "nimmt", *job).stdout

    shared = "arena", ROOT / "tests/golden/samples/agent-v1.onnx", "--variant=mountain", "--deals=5"
    assert "`hub` extra" in run(tools / "nimmt", "arena", "hf://ann/bot", check=False).stderr
    assert "`onnx` extra" in run(tools / "nimmt", *shared, check=False).stderr
    run(*install, f"{wheel}[onnx]")
    assert "agent-v1.onnx" in run(tools / "nimmt", *shared).stdout

    assert "`web` extra" in run(tools / "nimmt", "web", check=False).stderr
    run(*install, f"{wheel}[web]")
    with serving(command=tools / "nimmt", cwd=tmp_path) as url:
        for file in (ROOT / "agents" / "nimmt_agents" / "web" / "static").iterdir():
            assert urlopen(f"{url}static/{file.name}").read() == file.read_bytes()
        form = json.dumps({"variant": "classic", "opponents": ["master", "search"]}).encode()
        game = json.load(urlopen(f"{url}api/v1/games", form))
        moved = urlopen(f"{url}api/v1/games/{game['key']}/moves", b'{"step": 0, "action": 0}')
        assert json.load(moved)["frames"][0]["kind"] == "reveal"

    on_jax = tools / "nimmt-train", "league", "--set=trainer=jax", "--set=league={self=1}"
    assert "`jax` extra" in run(*on_jax, check=False).stderr
    run(*install, f"{wheel}[jax]")
    assert "torch" not in run(tools / "pip", "list").stdout
    run(*on_jax, "--run=jax", "--steps=1", "--set=tables=16", "--set=evaluate_deals=10")
    run(tools / "nimmt", "arena", "jax/agent.npz", "--deals", "10")

    run(*install, f"{wheel}[train,fast]")
    run(tools / "nimmt-train", "--run", "run", "--steps", "400000")
    result = run(tools / "nimmt", "arena", "run/agent.npz", "--deals", "1000", "--json")
    assert json.loads(result.stdout)["margin"] < -1
    assert "champion" in run(tools / "nimmt", "benchmark", "run/agent.npz", "--quick").stdout
