import json
import pickle
import shlex
import shutil
import sys

import pytest

from nimmt_agents import evaluate
from nimmt_env import AgentError, Driver, Rules, Tables, load_agent
from support.commands import bot
from support.paths import ROOT

NODE = f"cmd:node {shlex.quote(str(ROOT / 'examples' / 'bot.js'))}"
PYTHON = f"cmd:{shlex.quote(sys.executable)} -S -c"
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
PROGRAM = """
    import json, sys, time
    log = open(sys.argv[1], "a", 1)
    for line in sys.stdin:
        log.write(line)
        asked = json.loads(line)
        reply = {{"protocol": 1, "observe": True, "id": asked.get("id")}}
        if asked["type"] == "move":
            reply["move"] = asked["seat"]["moves"][0]
            if (asked["seat"]["table"], asked["seat"]["turn"]) == (1, 2):
                {fault}
        print(json.dumps(reply), end="\\r\\n\\n", flush=True)
"""
SMALL = {"deals": 2, "players": 2, "row_choice": "cheapest", "rotate": False}


def program(folder, fault="pass"):
    bot(folder / "my bot.py", PROGRAM.format(fault=fault))
    words = sys.executable, "-S", folder / "my bot.py", folder / "log"
    return f"cmd:{shlex.join(map(str, words))}"


@needs_node
def test_the_javascript_example_plays_as_greedy():
    ours, theirs = (evaluate(agent, "random", 5, rotate=False) for agent in (NODE, "greedy"))
    assert ours.games.tolist() == theirs.games.tolist()


@needs_node
@pytest.mark.parametrize("variant", Rules.variants())
def test_it_plays_every_variant_outside_the_arena_too(variant, rng):
    agent = pickle.loads(pickle.dumps(load_agent(NODE)))
    with Driver(Tables.deal(1, 0, variant=variant, players=2), agent, rng) as driver:
        assert driver.run().done.all()


def test_the_protocol(tmp_path):
    assert evaluate(program(tmp_path), **SMALL).margin == evaluate("lowest", **SMALL).margin
    sent = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert (sent[0]["type"], sent[0]["protocol"], sent[0]["rules"]["players"]) == ("hello", 1, 2)
    moves = [message for message in sent if message["type"] == "move"]
    assert len(moves) == 4 * 9  # the last card is forced
    assert set(moves[0]) == {"type", "id", "chance", "seat"}
    assert [message["type"] for message in sent[-5:]] == ["move", *["round_over"] * 4]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("print('thinking')", "sent 'thinking', not a JSON object"),
        ("sys.stdout.buffer.write(b'\\xff')", "not a JSON object"),
        ("reply['id'] -= 1", '"id": '),
        ("reply['move'] = 999", "999 is not a legal move"),
        ("del reply['move']", 'no "move"'),
        ("sys.exit(3)", "exited with status 3"),
        ("time.sleep(60)", "no answer within 0.5 s.*flush"),
        ("print('x' * 10**6)", "a line of over 65,536 bytes"),
        ("while True: print('\\n' * 999)", "flooded"),
    ],
)
def test_a_fault_costs_one_move(tmp_path, fault, message):
    with pytest.warns(UserWarning, match=f"(?s){message}.*table 1, seat 1"):
        result = evaluate(program(tmp_path, fault), move_seconds=0.5, on_fault="forfeit", **SMALL)
    assert result.games.faults.tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        ("cmd:", ValueError, "names no program"),
        ("cmd:no-such-program-here", ValueError, "names no program"),
        ("cmd:sh 'x", ValueError, "Check its quotes"),
        (f"{PYTHON} pass", AgentError, "did not start: it exited with status 0"),
        (
            f"{PYTHON} 'import json; print(json.dumps(dict(protocol=2)))'",
            AgentError,
            '"protocol": 1',
        ),
    ],
)
def test_a_program_that_cannot_start(spec, error, message):
    with pytest.raises(error, match=message):
        evaluate(spec, deals=2)
