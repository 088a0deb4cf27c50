"""The page, and the routes that it calls. An error is `{"error": message}`."""

import json
import mimetypes
from dataclasses import replace
from typing import TypeVar

from flask import Flask, Response, request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from nimmt_agents.defaults import best_player, full_game
from nimmt_agents.web import forms, real_table, reviews
from nimmt_agents.web.advising import Advisers
from nimmt_agents.web.frames import Json
from nimmt_agents.web.games import Games
from nimmt_agents.web.roster import Roster
from nimmt_agents.web.uploads import MAX_UPLOAD, TOO_LARGE, Uploads
from nimmt_env import Rules, bullheads
from nimmt_env.plumbing import one_of

F = TypeVar("F", bound=BaseModel)
Variants = dict[str, range]  # as `Rules.variants` gives them
_API = "/api/v1"
_MEDIA = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_MAX_FORM = 2**20  # bytes


def application(
    roster: Roster, games: Games, advisers: Advisers, variants: Variants, base: Rules
) -> Flask:
    """A request only picks among the `variants`, so it can never name code.

    `base` has the cards' values, for new games and for the real table.
    """
    for suffix, media in _MEDIA.items():  # the registry of Windows may have them down otherwise
        mimetypes.add_type(media, suffix)
    app, offer, uploads = Flask(__name__), _offer(roster, variants, base), Uploads([*variants])
    named = {str(name): name for name in variants}  # a house rule's name carries its class
    app.config["MAX_CONTENT_LENGTH"] = _MAX_FORM
    for kind in (HTTPException, ValueError, TypeError):
        app.register_error_handler(kind, _refusal)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get(f"{_API}/offer")
    def what_is_offered() -> Json:
        return offer

    @app.post(f"{_API}/games")
    def start() -> Json:
        form = _read(forms.NewGame)
        variant = named[one_of("variant", form.variant, named)]
        rules = replace(base, variant=variant, players=len(form.opponents) + 1, rounds=form.rounds)
        key, frames = games.start(rules if form.rounds else full_game(rules), form.opponents)
        return state(key) | {"frames": frames}

    @app.get(f"{_API}/games/<key>")
    def state(key: str) -> Json:
        with games.at(key) as game:
            return game.state() | {"key": key}

    @app.delete(f"{_API}/games/<key>")
    def leave(key: str) -> Json:
        games.end(key)
        return {}

    @app.post(f"{_API}/games/<key>/moves")
    def move(key: str) -> Json:
        form = _read(forms.Action)
        with games.at(key) as game:
            frames = game.move(form.step, form.action)
            return game.state() | {"key": key, "frames": frames}

    @app.post(f"{_API}/games/<key>/wait")
    def wait(key: str) -> Json:
        with games.at(key) as game:
            frames = game.play_on()
            return game.state() | {"key": key, "frames": frames}

    @app.post(f"{_API}/games/<key>/hint")
    def hint(key: str) -> Json:
        form = _read(forms.Hint)
        with games.at(key) as game:
            views = game.views(form.step)
        return advisers.advice(form.agent, views, game.names)

    @app.get(f"{_API}/games/<key>/record")
    def record(key: str) -> Response:
        saved_as = {"Content-Disposition": 'attachment; filename="nimmt-game.jsonl"'}
        with games.at(key) as game:
            return Response(game.record(), headers=saved_as, mimetype="application/jsonl")

    @app.post(f"{_API}/files")
    def upload() -> Json:
        request.max_content_length, name = MAX_UPLOAD, request.args.get("name", "The file")
        try:
            return uploads.add(name, request.get_data())
        except RequestEntityTooLarge:
            raise RequestEntityTooLarge(f"{name} {TOO_LARGE}") from None

    @app.get(f"{_API}/files/<key>/games/<int:game>")
    def listing(key: str, game: int) -> Json:
        return uploads[key].listing(game)

    @app.post(f"{_API}/files/<key>/review")
    def review(key: str) -> Response:
        choice = forms.Choice.model_validate(request.args.to_dict())
        steps = reviews.reviewing(roster, uploads[key].record(choice.game), choice)
        return Response((f"{json.dumps(each)}\n" for each in steps), mimetype="application/jsonl")

    @app.post(f"{_API}/real-table")
    def follow() -> Json:
        return real_table.follow(_read(forms.Sheet), base)

    @app.post(f"{_API}/real-table/advice")
    def advise() -> Json:
        return real_table.advice(advisers, _read(forms.Sheet), base)

    return app


def _offer(roster: Roster, variants: Variants, base: Rules) -> Json:
    """All that the page needs to fill in its forms and draw a card."""
    games = []
    for name, players in variants.items():
        try:
            rules = replace(base, variant=name, players=4 if 4 in players else players[0])
        except ValueError:
            if name in Rules.variants():  # its rows cannot hold the cards' values
                continue
            raise
        rules = full_game(rules)
        games.append(
            {
                "name": name,
                "players": list(players),
                "target": rules.target,
                "twist": rules.describe().partition("The fewest bullheads win.")[2].strip(),
                "refusing": roster.refusing(rules),
                "adviser": best_player(rules),
                "opponent": next(iter(roster.own), best_player(rules)),
            }
        )
    return {
        "variants": games,
        "agents": roster.names,
        "own": roster.own,
        "hand_size": base.hand_size,
        "rows": base.rows,
        "row_size": base.row_size,
        "bullheads": bullheads(range(Rules.cards + 1)).tolist(),
        "upload": {"bytes": MAX_UPLOAD, "refusal": TOO_LARGE},
    }


def _read(form: type[F]) -> F:
    return form.model_validate_json(request.get_data())


def _refusal(error: Exception) -> tuple[Json, int]:
    match error:
        case HTTPException():
            return {"error": error.description}, error.code or 500
        case ValidationError():
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "The request"
            return {"error": f"{place}: {first['msg']}."}, 400
    return {"error": str(error)}, 400
