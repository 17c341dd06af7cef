"""The page with its answers inside, as one file."""

import base64
import gzip
import json
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

from earmark.errors import DataError
from earmark.parallel import ordered_map
from earmark.reviewing import answers, sound, spectrogram
from earmark.reviewing.answers import Json, Selection
from earmark.reviewing.document import page_html
from earmark.reviewing.excerpts import cut_excerpt, in_order_of_need
from earmark.reviewing.scope import AXES, Scope
from earmark.reviewing.sound import Heard
from earmark.sinks.output import check_text_output, open_output

MAX_BYTES = 20_000_000
_MAX_EVENTS = 100_000
_MAX_LEVELS = 50_000
_PICTURE_COLUMNS = 48_000
_MAX_READ_S = 3600  # more audio than this is drawn from its overviews, and not read again
_OVERVIEW_STEP_S = 1.5
_TILE_GAP_COLUMNS = 8
_MAX_EXCERPTS = 300
_SHORTEST_EXCERPT_S, _LONGEST_EXCERPT_S = 5, 30


def write_report(
    store_path: str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    recordings: Sequence[int] | None,
    labels: Sequence[str] | None,
    title: str | None,
    audio: bool,
) -> None:
    check_text_output(path, [Path(store_path)], page=True)
    with ExitStack() as opened:
        scopes = [opened.enter_context(Scope(store_path, axis, recordings, labels)) for axis in AXES]
        html = _page(scopes, title, audio=audio)
    with open_output(path, page=True) as file:
        file.write(html)


def _page(scopes: list[Scope], title: str | None, *, audio: bool) -> str:
    summary = answers.summary(scopes)
    summary["title"] = title or summary["title"]
    scopes = [scope for scope in scopes if scope.axis in summary["axes"]]
    axes = {scope.axis: _axis(scope, summary["axes"][scope.axis], len(scopes)) for scope in scopes}
    tables = _packed({"summary": summary, "axes": axes})
    # Excerpts get what the tables leave, which is a third at least.
    while len(tables) > MAX_BYTES * 2 // 3 and any(axis["events"] for axis in axes.values()):
        for axis in axes.values():
            strongest = sorted(axis["events"], key=lambda event: -event["score"])[: len(axis["events"]) // 2]
            axis.update(complete=False, events=sorted(strongest, key=lambda event: event["clock_s"]))
        tables = _packed({"summary": summary, "axes": axes})
    room = MAX_BYTES - len(page_html(tables).encode()) - 1000
    if room < 0:
        raise DataError(f"{scopes[0].path}: too much for one saved page; serve it with 'earmark review'")
    wanted = [(scope, in_order_of_need(axes[scope.axis]["events"])) for scope in scopes if audio]
    excerpts = {key: item for scope, events in wanted for key, item in _excerpts(scope, events, room // len(wanted))}
    return page_html(f"{tables} {_packed(excerpts)}")


def _axis(scope: Scope, extent: Json, axis_count: int) -> Json:
    everything = Selection(extent["days"][0], extent["until"] + 1)
    sources = extent["sources"]
    found = answers.events(scope, everything, _MAX_EVENTS // axis_count)
    hours = {"": answers.hours(scope, everything)}
    for source in sources if len(sources) > 1 else ():
        hours[source] = answers.hours(scope, Selection(everything.since, everything.until, source))
    return found | {
        "hours": hours,
        "coverage": answers.coverage(scope, everything),
        "levels": answers.levels(scope, everything, max(1, _MAX_LEVELS // len(sources))),
        "tiles": _tiles(scope, sound.heard(scope, everything), _PICTURE_COLUMNS // axis_count),
    }


def _tiles(scope: Scope, spans: list[Heard], columns: int) -> list[Json]:
    spans.sort(key=lambda span: (span.source, span.since))
    from_audio = sum(span.until - span.since for span in spans) <= _MAX_READ_S
    step_s = spectrogram.FRAME_S if from_audio else _OVERVIEW_STEP_S
    while True:
        runs = list(_runs(spans, _TILE_GAP_COLUMNS * step_s))
        needed = sum(math.ceil((run.until - run.since) / step_s) for run, _ in runs)
        if needed <= max(columns, len({run.source for run, _ in runs})):
            break
        step_s *= max(1.25, math.sqrt(needed / columns))

    def tile(run: Selection, own: list[Heard]) -> Json | None:
        read = from_audio and run.until - run.since <= _MAX_READ_S
        made = spectrogram.audio_tile(scope, run, own, step_s) if read else None
        made = made or spectrogram.overview_tile(scope, run, own, step_s)
        return made and made | {"source": run.source}

    return [made for run in runs if (made := tile(*run))]


def _runs(spans: Sequence[Heard], gap_s: float) -> Iterator[tuple[Selection, list[Heard]]]:
    """Each source's recordings, parted where a gap would waste columns."""
    for source, own in groupby(spans, lambda span: span.source):
        run, until = list[Heard](), -math.inf
        for span in own:
            if run and span.since > until + gap_s:
                yield Selection(run[0].since, until, source), run
                run = []
            run.append(span)
            until = max(until, span.until)
        yield Selection(run[0].since, until, source), run


def _excerpts(scope: Scope, events: list[Json], room_bytes: int) -> Iterator[tuple[int, Json]]:
    events = events[:_MAX_EXCERPTS]
    length_s = min(_LONGEST_EXCERPT_S, _SHORTEST_EXCERPT_S * _MAX_EXCERPTS / max(1, len(events)))
    for event, excerpt in zip(
        events, ordered_map(lambda item: cut_excerpt(scope, item, length_s), events), strict=True
    ):
        # Packed together they take less than apart.
        if excerpt and (size := len(_packed({event["id"]: excerpt}))) <= room_bytes:
            room_bytes -= size
            yield event["id"], excerpt


def _packed(value: object) -> str:
    """In base 64, so nothing in a name can end the element that holds it."""
    return base64.b64encode(gzip.compress(json.dumps(value, separators=(",", ":")).encode(), 4, mtime=0)).decode()
