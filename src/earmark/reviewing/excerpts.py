"""Which events a saved page can play, and the loudest part of each."""

import base64
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from earmark.reviewing import sound, spectrogram
from earmark.reviewing.answers import Json, Selection
from earmark.reviewing.diary.episodes import DEFAULT_GAP_S
from earmark.reviewing.scope import Scope
from earmark.sinks.overview import read_overview
from earmark.store import reading
from earmark.store.clock import DAY_S

_MARGIN_S = 0.5
_SEARCH_S = 60
_LOUDNESS_STEP_S = 0.125
_PICTURE_COLUMNS = 200


def in_order_of_need(events: Sequence[Json]) -> list[Json]:
    """Classes take turns, within a class its days, and within a day its episodes, each with its loudest event first.

    So however few are taken from the front, they are spread as widely as they can be. `events` are in order of time.
    """
    classes: dict[str, dict[float, list[list[Json]]]] = defaultdict(lambda: defaultdict(list))
    heard_until: dict[str, float] = {}
    for event in events:
        if event["verdict"] != "rejected":
            label, since = event["label"], event["clock_s"]
            episodes = classes[label][since // DAY_S]
            if not episodes or since > heard_until[label] + DEFAULT_GAP_S:
                episodes.append([])
            episodes[-1].append(event)
            until = since + event["offset"] - event["onset"]
            heard_until[label] = max(heard_until[label], until) if label in heard_until else until
    return _in_turns(
        [
            _in_turns([_in_turns([sorted(episode, key=_quietness) for episode in day]) for day in days.values()])
            for days in classes.values()
        ]
    )


def cut_excerpt(scope: Scope, event: Json, length_s: float) -> Json | None:
    """None if the event's audio is not there."""
    since = event["clock_s"] - _MARGIN_S
    searched = Selection(since, since + event["offset"] - event["onset"] + 2 * _MARGIN_S)
    spans = sound.heard_around(scope, searched, event["id"], only_its_files=True)
    if searched.until - since > _SEARCH_S:
        since = min(max(since, _loudest_moment(scope, searched, spans) - _SEARCH_S / 2), searched.until - _SEARCH_S)
        searched = Selection(since, since + _SEARCH_S)
    parts, rate_hz = sound.stretches(scope, searched, spans), spectrogram.RATE_HZ
    if (samples := sound.read(parts, searched, rate_hz)) is None:
        return None
    size, step = min(len(samples), round(length_s * rate_hz)), round(_LOUDNESS_STEP_S * rate_hz)
    loudest = int(np.add.reduceat(np.square(samples), np.arange(0, len(samples), step)).argmax()) * step
    first = min(max(0, loudest - size // 3), len(samples) - size)
    samples = samples[first : first + size]
    kept = Selection(since + first / rate_hz, since + (first + size) / rate_hz)
    return {
        "since": kept.since,
        "until": kept.until,
        "mp3": base64.b64encode(sound.to_mp3(samples, rate_hz)).decode(),
        "tile": spectrogram.samples_tile(samples, kept, parts, size / rate_hz / _PICTURE_COLUMNS),
    }


def _quietness(event: Json) -> float:
    return -float(event["peak_db"] if event["peak_db"] is not None else -np.inf)


def _in_turns(queues: list[list[Json]]) -> list[Json]:
    """The first of each queue, then the second of each, and so on. The queue with the loudest front begins."""
    queues = sorted(queues, key=lambda queue: _quietness(queue[0]))
    turns = [(turn, event) for queue in queues for turn, event in enumerate(queue)]
    return [event for _, event in sorted(turns, key=lambda pair: pair[0])]


def _loudest_moment(scope: Scope, searched: Selection, spans: Sequence[sound.Heard]) -> float:
    """By the overviews, as an event may last for hours."""
    moments = [(0.0, searched.since)]
    for span in spans:
        if (stored := reading.array(scope, span.analysis_id, "overview")) is not None:
            column_s, shades = read_overview(stored.tobytes())
            times = span.since - span.onset + (np.arange(len(shades)) + 0.5) * column_s
            inside = (times >= max(span.since, searched.since)) & (times <= min(span.until, searched.until))
            moments += zip((10 ** (shades[inside] / 20)).sum(axis=1), times[inside], strict=True)
    return float(max(moments)[1])
