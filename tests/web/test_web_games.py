"""Playing through the server's routes."""

import json
import re
from itertools import chain, pairwise

import numpy as np
import pytest

from nimmt_env import Driver, Rules, Seat, Tables, load_agent, read_records
from support.commands import bot

FAILING = {
    "raises": "def play(seat):\n    raise KeyError(seat.hand)",
    "cheats": "def play(seat):\n    return 0",
    "dies": "import os\ndef play(seat):\n    os._exit(3)",
    "hangs": "def play(seat):\n    while True: pass",
    "forgets": "def play(seat):\n    return seat.hand[0]\nplay.observe = lambda view: 1 / 0",
}


def read(text, tmp_path):
    (path := tmp_path / "game.jsonl").write_text(text)
    (record,) = read_records(path)
    return record


def numbers_in(value):
    return {int(number) for number in re.findall(r"\d+", json.dumps(value))}


@pytest.mark.parametrize("variant", Rules.variants())
def test_a_game_shows_only_what_seat_0_knows_and_downloads_as_a_record(
    page, variant, rng, tmp_path
):
    answers = page.finish(page.start("random", "heuristic", variant=variant, rounds=1), rng)
    record = read(page.record(answers[-1]), tmp_path)
    assert record.names == ["you", "random", "heuristic"]
    assert [player["score"] for player in answers[-1]["scene"]["players"]] == record.scores
    assert answers[-1]["log"][-1]["text"].startswith("Game over")
    assert all(line["reason"] for line in answers[-1]["log"] if " took row" in line["text"])

    tables, remaining = record.start(), iter(answers)
    for actions in record.actions:
        if tables.deciding[0, 0]:
            answer, seat = next(remaining), Seat(tables.view(0))
            assert [move["action"] for move in answer["moves"]] == [*np.flatnonzero(seat.legal)]
            assert answer["scene"] == json.loads(json.dumps(seat.draw(record.names).to_dict()))
            hidden = {*np.flatnonzero(seat.unseen)} - {*chain(*seat.known_hands)}
            for scene in (frame["scene"] for frame in answer["frames"]):
                assert not hidden & {card for each in scene["players"] for card in each["hand"]}
        tables.step(actions[None])
    assert next(remaining)["over"]


def test_the_seed_deals_as_in_the_terminal_and_is_never_sent(serve, rng):
    page = serve(seed=(seed := 987_654_321))
    first, second = page.start("greedy"), page.start("greedy")
    dealt = Tables.deal(2, seed, players=2).hands[:, 0].tolist()
    assert [game["scene"]["players"][0]["hand"] for game in (first, second)] == dealt
    assert "none until the game is over" in page.refusal(f"games/{first['key']}/record", 409, "GET")
    answers = page.finish(first, rng)
    assert max(player["score"] for player in answers[-1]["scene"]["players"]) >= 66
    assert seed not in numbers_in([page.call("GET", "offer"), answers, page.record(first)])
    assert page.call("GET", f"games/{first['key']}") | {"frames": []} == answers[-1] | {
        "frames": []
    }


def test_each_take_has_its_reason(page, rng):
    answers = page.finish(page.start(*["random"] * 5, rounds=1), rng)
    frames = [frame for answer in answers for frame in answer["frames"]]
    reasons = set()
    for before, frame in pairwise(frames):
        assert bool(frame["reason"]) == bool(frame["took"])
        if frame["took"]:
            low = all(frame["card"] < row["cards"][-1] for row in before["scene"]["rows"])
            assert ("fits no row" if low else "is full") in frame["reason"]
            reasons.add(low)
    assert reasons == {True, False}
    assert [line["reason"] for line in answers[-1]["log"]] == [each["reason"] for each in frames]


def test_a_hint_is_that_of_an_agent_who_sat_there_all_game(page, rng, tmp_path):
    game, hints = page.start("highest", "lowest", rounds=2), []
    while not game["over"]:
        hints.append(page.hint(game))
        game = page.move(game, rng)
    record, master = read(page.record(game), tmp_path), load_agent("master")

    class Sitter:
        observe = master.observe

        def act(self, view, rng):
            moves, margins = hints.pop(0)["moves"], master.values(view)[view.legal]
            assert [float(move["margin"]) for move in moves] == pytest.approx(margins, abs=0.051)
            assert [m["action"] for m in moves if m["chosen"]] == [master.policy(view).argmax()]
            return actions[:1]

    driver = Driver(record.start(), [Sitter(), None, None], rng)
    for actions in record.actions:
        driver.step(actions[None])
    assert not hints


def test_a_stale_or_illegal_move_changes_nothing(page, rng):
    game = page.move(first := page.start("greedy"), rng)
    route = f"games/{game['key']}"
    assert "moved on" in page.refusal(f"{route}/moves", 409, json={"step": 0, "action": 0})
    assert "moved on" in page.hint(first, status=409)["error"]
    for action in (14, -1, 10**30):
        assert "not legal" in page.refusal(f"{route}/moves", json={"step": 1, "action": action})
    assert page.call("GET", route) | {"frames": game["frames"]} == game
    assert page.move(game, rng)["step"] == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"variant": "clasic"}, "Did you mean 'classic'"),
        ({"opponents": []}, "players must be from 2 to 10"),
        ({"opponents": ["search,samples=999999"]}, "not among this server"),
        ({"opponents": ["cmd:true"]}, "not among this server"),
        ({"variant": "flip", "opponents": ["champion"]}, "plays only the classic game"),
        ({"rounds": 51}, "rounds: .* 50"),
        ({"seed": 1}, "seed: Extra inputs"),
    ],
)
def test_a_bad_game_is_refused(page, changes, message):
    sent = {"variant": "classic", "opponents": ["master"]} | changes
    assert re.search(message, page.refusal("games", json=sent))


def test_the_page_picks_only_among_the_agents_on_offer(serve, tmp_path):
    source = "def play(seat):\n    return max(seat.hand)"
    page = serve(own := bot(tmp_path / "own.py", source))
    other = bot(tmp_path / "other.py", f"open({str(tmp_path / 'ran')!r}, 'w')\n{source}")
    offer, game = page.call("GET", "offer"), page.start(own)
    assert offer["agents"][:2] == [own, "master"]
    flip = next(each for each in offer["variants"] if each["name"] == "flip")
    assert flip["refusing"] == ["master-v1", "champion", "selfplay"] and flip["opponent"] == own
    assert flip["twist"].startswith("Once a round")
    assert page.hint(game, own)["moves"][-1]["chosen"]
    page.refusal("games", json={"variant": "classic", "opponents": [other]})
    page.hint(game, other, 400)
    assert not (tmp_path / "ran").exists()
    assert serve("lowest").call("GET", "offer")["variants"][0]["opponent"] == "lowest"
    with pytest.raises(ValueError, match=r"There is no model file missing\.npz"):
        serve("missing.npz")


@pytest.mark.parametrize("fault", FAILING)
def test_a_failing_bot_gives_a_message_and_the_game_goes_on(
    serve, fault, tmp_path, rng, monkeypatch, caplog
):
    monkeypatch.chdir(tmp_path)
    bot(tmp_path / "b.py", FAILING[fault])
    page = serve("b.py:play", move_seconds=0.5 if fault == "hangs" else 30)
    if fault != "forgets":
        assert "Agent 'b.py:play'" in page.hint(page.start("greedy"), "b.py:play", 400)["error"]
    *_, last = page.finish(page.start("b.py:play", "b.py:play", rounds=2), rng)
    (notice,) = last["notices"]
    assert notice.startswith(
        "b.py:play took over 0.5 s" if fault == "hangs" else "b.py:play failed"
    )
    assert numbers_in(notice) <= {0, 5}  # and so no card
    assert read(page.record(last), tmp_path).names == ["you", *["greedy for b.py:play"] * 2]
    assert last["scene"]["players"][1]["name"] == "b.py:play_1"
    assert ("(b.py, line " in caplog.text) == (fault in ("raises", "forgets"))
    assert page.record(last) == serve().record(last)


def test_the_page_gets_each_move_of_slow_agents_as_it_is_made(serve, tmp_path):
    source = "import time\ndef play(seat):\n    time.sleep(0.05)\n    return seat.moves[0]"
    page = serve(slow := bot(tmp_path / "slow.py", f"{source}\nplay.every_decision = True"))
    route = "games/" + page.start(slow, slow, variant="pro")["key"]
    pick = {"step": 0, "action": page.call("GET", route)["moves"][0]["action"]}
    first = page.call("POST", f"{route}/moves", json=pick)
    assert first["waiting"] and not first["moves"] and len(first["frames"]) < 3
    page.refusal(f"{route}/moves", 409, json=pick | {"step": 1})
    later = [page.call("POST", f"{route}/wait") for _ in range(3)]
    assert sum(len(each["frames"]) for each in (first, *later)) == 3 and later[-1]["moves"]
