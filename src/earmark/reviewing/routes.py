"""The page and its JSON interface, as a Flask application. docs/review.md describes each route."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from flask import Flask, Response, jsonify, request
from werkzeug.exceptions import BadRequest, HTTPException, NotFound

from earmark.errors import EarmarkError
from earmark.reviewing import answers, sound, spectrogram
from earmark.reviewing.answers import Json, Selection
from earmark.reviewing.document import page_html
from earmark.reviewing.guard import Guard
from earmark.reviewing.live import LiveStatus
from earmark.reviewing.scope import Scope
from earmark.store import reading
from earmark.store.corrections import VERDICTS, correct

_EVENTS = 10_000
_MAX_EVENTS = 100_000
_MAX_COLUMNS = 4096
_MAX_SOUND_S = 120
_MAX_LABEL_LENGTH = 100
_FARTHEST_S = 1e12
_MAX_ID = 2**63 - 1


def make_app(scopes: Mapping[str, Scope], password: str | None, live: LiveStatus | None) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 4096
    guard, store, html = Guard(password), scopes["clock"], page_html()
    app.before_request(guard.check_request)
    app.after_request(guard.protect_response)

    def scope() -> Scope:
        if (chosen := scopes.get(request.args.get("axis", "clock"))) is None:
            raise BadRequest("axis must be clock or files")
        chosen.refresh()
        return chosen

    @app.get("/")
    def page() -> str:
        return html

    @app.get("/api/summary")
    def summary() -> Json:
        scopes["files"].refresh()
        return answers.summary(list(scopes.values())) | {"live": live is not None}

    @app.get("/api/events")
    def events() -> Json:
        return answers.events(scope(), _selection(), _count("limit", _EVENTS, _MAX_EVENTS))

    @app.get("/api/hours")
    def hours() -> list[Json]:
        return answers.hours(scope(), _selection())

    @app.get("/api/coverage")
    def coverage() -> list[Json]:
        return answers.coverage(scope(), _selection())

    @app.get("/api/levels")
    def levels() -> list[Json]:
        return answers.levels(scope(), _selection(), _count("columns", 1000, _MAX_COLUMNS))

    @app.get("/api/spectrogram")
    def picture() -> list[Json]:
        chosen, selection = scope(), _selection()
        spans = sound.heard_around(chosen, selection, _count("event", 0, _MAX_ID))
        return spectrogram.tiles(chosen, selection, spans, _count("columns", 1000, _MAX_COLUMNS))

    @app.get("/api/sound")
    def audio() -> Response:
        chosen, selection = scope(), _selection()
        if selection.until - selection.since > _MAX_SOUND_S:
            raise BadRequest(f"ask for at most {_MAX_SOUND_S} s of sound at a time")
        parts = sound.stretches(chosen, selection, sound.heard_around(chosen, selection, _count("event", 0, _MAX_ID)))
        if (samples := sound.read(parts, selection, sound.SERVED_RATE_HZ)) is None:
            raise NotFound("there is no audio for this moment: it was not kept, or its file has moved or changed")
        return Response(sound.to_wav(samples), mimetype="audio/wav")

    @app.put(f"/api/events/<int(max={_MAX_ID}):event_id>")
    def judge(event_id: int) -> Json:
        verdict, label = _correction(request.get_json())
        if not reading.pieces(store, event_id):
            raise NotFound("this event is gone; its recording may have been analysed again")
        correct(store, event_id, verdict, label)
        event = reading.pieces(store, event_id)[0]
        return {"id": event_id, "verdict": event.verdict, "label": event.label}

    @app.get("/api/live")
    def status() -> list[Json]:
        return [asdict(source) for source in live()] if live else []

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        response = jsonify(error=error.description)
        response.status_code = error.code or 500
        response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
        return response

    @app.errorhandler(EarmarkError)
    def failed(error: EarmarkError) -> tuple[Json, int]:
        return {"error": str(error).replace(str(store.path), store.path.name)}, 500

    return app


def _selection() -> Selection:
    since, until = _number("since", -_FARTHEST_S), _number("until", _FARTHEST_S)
    if until - since < 0.001:
        raise BadRequest("until must come after since")
    labels = request.args.getlist("label") or None
    return Selection(since, until, request.args.get("source"), labels, _number("min_score", 0) or None)


def _number(name: str, default: float) -> float:
    value = request.args.get(name, math.nan, float) if name in request.args else default
    if not abs(value) <= _FARTHEST_S:
        raise BadRequest(f"{name} must be a number")
    return value


def _count(name: str, default: int, most: int) -> int:
    if name not in request.args:
        return default
    if not 1 <= (value := request.args.get(name, 0, int)) <= most:
        raise BadRequest(f"{name} must be a whole number from 1 to {most}")
    return value


def _correction(body: Any) -> tuple[str | None, str | None]:
    if not isinstance(body, dict) or body.get("verdict", "") not in (*VERDICTS, None):
        raise BadRequest(f"verdict must be {', '.join(VERDICTS)} or null")
    if body["verdict"] != "relabelled":
        return body["verdict"], None
    label = body.get("label")
    if not isinstance(label, str) or not 0 < len(label.strip()) <= _MAX_LABEL_LENGTH or not label.isprintable():
        raise BadRequest(f"label must be a name of 1 to {_MAX_LABEL_LENGTH} characters on one line")
    return "relabelled", label
