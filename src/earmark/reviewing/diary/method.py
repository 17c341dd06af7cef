"""What the document says of how it was made, so that its reader can judge how far to trust it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from earmark import __version__
from earmark.errors import listed
from earmark.reviewing.diary.days import example_labels
from earmark.reviewing.diary.entries import Entries
from earmark.reviewing.diary.episodes import is_calibrated
from earmark.reviewing.diary.wording import counted, in_words, length_text
from earmark.store import reading
from earmark.store.reading import IS_GUESS, OWNERS, event_conditions, where


def method_paragraphs(entries: Entries) -> list[str]:
    chosen, verdicts = entries.selection, _verdicts(entries)
    paragraphs = [
        f"The recordings were searched by earmark {__version__}, a program that recognises sounds with a neural "
        "network. It can miss a sound or take one for another, and it cannot tell where a sound came from or who "
        "made it.",
        f"Each sound that it finds is an event. Events of one kind with no more than {length_text(chosen.gap_s)} "
        "between them make one episode, and an episode's length includes those pauses. An episode counts on the day "
        "on which it began, and its time is shared between the days that it touches. A moment that two recorders "
        "heard counts once. Nothing is known about the time that was not recorded.",
        f"By ear, {counted(verdicts['confirmed'], 'event')} confirmed, {verdicts['relabelled']:,} given another name "
        f"and {verdicts['rejected']:,} rejected. Rejected events are left out of every figure. "
        f"{counted(verdicts[None], 'event').capitalize()} not checked."
        if verdicts.keys() - {None}
        else "No event was checked by ear.",
    ]
    if by_example := sorted({*example_labels(entries.store)} & {episode.label for episode in entries.episodes}):
        paragraphs.append(
            f"The recordings were also compared with examples of {', '.join(map(in_words, by_example))}. What that "
            "found counts only where it was checked by ear, and there may have been more."
        )
    if any(episode.lafmax_db is not None for episode in entries.episodes):
        paragraphs.append(
            "LAeq is the A-weighted average level while the sound was heard, and LAFmax its highest level with Fast "
            "time weighting. Both include all else that the microphone heard then. The background, LA90, is the "
            "level that was passed in nine tenths of the day's recorded time. "
            + (
                "Levels are sound pressure levels by the calibration below, and recordings without one give none. "
                "The equipment is not a certified sound level meter."
                if is_calibrated(entries.store)
                else "The recorder was not calibrated, so levels are in decibels below its full scale. They compare "
                "one episode with another, and are not sound pressure levels."
            )
        )
    return paragraphs


def settings_rows(entries: Entries) -> Iterator[tuple[str, str]]:
    chosen, used = entries.selection, _settings(entries)
    recordings = reading.recordings(entries.store, since=chosen.since, until=chosen.until, source=chosen.source)
    timed = [item for item in recordings if item.clock_s is not None]
    shown = {row.label for row in entries.days}

    def values(text: Any) -> str:
        return "; ".join(dict.fromkeys(map(text, used)))

    yield "Recorders", ", ".join(sorted({item.source for item in timed}))
    files = sum(not item.live for item in timed)
    kinds = [f"{files:,} {'file' if files == 1 else 'files'}"] * bool(files) + ["live listening"] * (files < len(timed))
    yield "Audio", " and ".join(kinds)
    yield "Clock", _clock_text(entries, {item.utc_offset_s for item in timed})
    yield "Model", values(lambda one: f"{one.get('model')} ({str(one.get('model_hash') or 'no checksum')[:12]})")
    yield "Searched for", values(lambda one: ", ".join(map(in_words, one.get("labels") or [])) or "not known")
    yield "Score needed, of 1", values(lambda one: _thresholds_text(one, shown))
    yield "Calibration", values(lambda one: f"{db:+.1f} dB" if (db := one.get("calibration_db")) else "none")
    for name, title, unit in (
        ("loud_db", "Any sound above", " dB"),
        ("channel", "Channel", ""),
        ("track", "Track", ""),
    ):
        if numbers := sorted({one[name] for one in used if one.get(name) is not None}):
            yield title, "; ".join(f"{number:g}{unit}" for number in numbers)
    if chosen.labels:
        yield "Shown here", f"only {', '.join(map(in_words, chosen.labels))}"
    if chosen.min_score:
        yield "Left out here", f"events with a score below {chosen.min_score:g}"


def omissions(entries: Entries) -> Iterator[str]:
    """The recordings that the diary cannot speak for."""
    chosen = entries.selection
    for failure in reading.failures(entries.store):
        at = failure.clock_s
        if failure.kind == "events" and (at is None or (chosen.since or at) <= at < (chosen.until or at + 1)):
            yield f"{failure.name} could not be read: {failure.message}."
    if untimed := untimed_names(entries):
        yield f"{counted(len(untimed), 'recording')} left out for lack of a clock time: {listed(untimed)}."


def untimed_names(entries: Entries) -> list[str]:
    recordings = reading.recordings(entries.store, source=entries.selection.source)
    return [item.name for item in recordings if item.clock_s is None]


def _settings(entries: Entries) -> list[dict[str, Any]]:
    chosen = entries.selection
    return reading.settings(entries.store, since=chosen.since, until=chosen.until, source=chosen.source)


def unheard_hits(entries: Entries) -> int:
    # Asked by analysis, as few of a store's events are hits.
    own = "t.analysis_id IN (SELECT id FROM analyses WHERE kind != 'events')"
    return _verdicts(entries, own)[None]


def _verdicts(entries: Entries, condition: str = f"NOT {IS_GUESS}") -> Counter[str | None]:
    chosen = entries.selection
    clause, *parameters = where(
        event_conditions(entries.store, chosen.since, chosen.until, chosen.source, chosen.labels, chosen.min_score)
    )
    statement = f"""SELECT t.verdict, count(*) FROM events t {OWNERS} {clause} AND {condition}
        AND t.clock_s IS NOT NULL AND t.continues IS NULL GROUP BY 1"""
    return Counter(dict(entries.store.query(statement, *parameters)))


def _clock_text(entries: Entries, offsets_s: set[int | None]) -> str:
    if not entries.calendar.knows_utc:
        return "the recorder's own"
    shown_s = {episode.utc_offset_s for episode in entries.episodes} or offsets_s
    minutes = sorted((offset_s or 0) // 60 for offset_s in shown_s)
    return " and ".join(f"UTC{'-' if at < 0 else '+'}{abs(at) // 60:02}:{abs(at) % 60:02}" for at in minutes)


def _thresholds_text(used: dict[str, Any], shown: set[str]) -> str:
    if by_class := {label: score for label, score in (used.get("thresholds") or {}).items() if label in shown}:
        return ", ".join(f"{in_words(label)} {score:.2f}" for label, score in by_class.items())
    return f"{used['threshold']:.2f}" if isinstance(used.get("threshold"), int | float) else "the model's own"
