import json
from contextlib import ExitStack

import pytest

from nimmt_agents.web.server import opened


class Page:
    """Calls the routes as the page does, with no socket."""

    def __init__(self, client):
        self.client = client

    def call(self, method, route, status=200, **sent):
        response = self.client.open(f"/api/v1/{route}", method=method, **sent)
        assert response.status_code == status, response.text
        return response.json if response.is_json else response.text

    def refusal(self, route, status=400, method="POST", **sent):
        return self.call(method, route, status, **sent)["error"]

    def start(self, *opponents, variant="classic", **more):
        sent = {"variant": variant, "opponents": opponents, **more}
        return self._waited(self.call("POST", "games", json=sent))

    def move(self, game, rng):
        sent = {"step": game["step"], "action": rng.choice(game["moves"])["action"]}
        return self._waited(self.call("POST", f"games/{game['key']}/moves", json=sent))

    def _waited(self, game):
        while game["waiting"]:
            later = self.call("POST", f"games/{game['key']}/wait")
            game = later | {"frames": game["frames"] + later["frames"]}
        return game

    def hint(self, game, agent="", status=200):
        sent = {"step": game["step"], "agent": agent}
        return self.call("POST", f"games/{game['key']}/hint", status, json=sent)

    def finish(self, game, rng):
        """Every answer, from this one to the last."""
        answers = [game]
        while not answers[-1]["over"]:
            answers.append(self.move(answers[-1], rng))
        return answers

    def record(self, game):
        return self.call("GET", f"games/{game['key']}/record")

    def upload(self, data, name="games.jsonl"):
        """The route of the file."""
        return "files/" + self.call("POST", f"files?name={name}", data=data)["file"]

    def review(self, file, query=""):
        """The last line of the answer."""
        return json.loads(self.call("POST", f"{file}/review?{query}").splitlines()[-1])


@pytest.fixture
def serve(tmp_path):
    def page(*own, seed=0, move_seconds=30, host="127.0.0.1", house_rules=()):
        server = opened(own, move_seconds, seed, host, house_rules, folder=tmp_path / "games")
        app = stack.enter_context(server)
        return Page(app.test_client())

    with ExitStack() as stack:
        yield page


@pytest.fixture
def page(serve):
    return serve()
