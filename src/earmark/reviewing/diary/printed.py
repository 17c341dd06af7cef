"""The diary as a document to print or send. It has no script, no audio and no path."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from html import escape
from importlib.resources import files
from itertools import groupby

from earmark.reviewing.diary.chart import day_strips
from earmark.reviewing.diary.days import DiaryRow, partly_searched_labels, recorded_stretches
from earmark.reviewing.diary.entries import Entries, EpisodeRow
from earmark.reviewing.diary.method import method_paragraphs, omissions, settings_rows
from earmark.reviewing.diary.wording import day_text, in_words, length_text
from earmark.sinks.tables import one_line

_NOTHING = "\N{EN DASH}"
_HOURS = "".join(f"<span>{hour:02}</span>" for hour in range(0, 25, 3))


def document(entries: Entries, title: str, place: str | None) -> Iterator[str]:
    days = sorted({row.date for row in entries.days})
    labels = sorted({row.label for row in entries.days})
    yield f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{_text(title)}</title>
<style>{files(__package__).joinpath("printed.css").read_text(encoding="utf-8")}</style>
<h1>{_text(title)}</h1>
"""
    period = day_text(days[0]) + (f" to {day_text(days[-1])}" if len(days) > 1 else "") if days else "nothing recorded"
    facts = [("Place", place or ""), ("Period", period), ("Recorded", _recorded_text(entries, days))]
    if entries.selection.quiet_hours:
        facts.append(("Quiet hours", str(entries.selection.quiet_hours)))
    yield _facts([*facts, ("Prepared", day_text(date.today()))])
    yield "<h2>Summary</h2>"
    yield from _summary(entries, labels)
    for label in labels:
        rows = [row for row in entries.days if row.label == label]
        if any(row.minutes for row in rows) or (label == labels[0] and not entries.episodes):
            yield f"<h2>Day by day: {_text(in_words(label))}</h2>"
            yield from _days(entries, rows)
    yield "<h2>Episodes</h2>"
    yield from _episodes(entries) if entries.episodes else ["<p>None was found in the time that was recorded.</p>"]
    if left_out := list(omissions(entries)):
        yield f"<h2>Recordings that are missing</h2><ul>{''.join(f'<li>{_text(line)}' for line in left_out)}</ul>"
    yield "<h2>Method</h2>" + "".join(f"<p>{_text(paragraph)}</p>" for paragraph in method_paragraphs(entries))
    yield f'<section class="together"><h2>Settings</h2>{_facts(settings_rows(entries))}'
    yield '<p class="signature"><span>Name</span><span>Signature</span><span>Date</span></p></section></html>\n'


def _recorded_text(entries: Entries, days: list[date]) -> str:
    chosen, calendar = entries.selection, entries.calendar
    listed = {day.toordinal() - date(1970, 1, 1).toordinal() for day in days}
    seconds = sum(
        last_s - first_s
        for stretch in recorded_stretches(entries.store, calendar, chosen.source, None)
        for day, first_s, last_s in calendar.by_day(*stretch)
        if day in listed
    )
    return f"{length_text(seconds)} in {len(days):,} {'day' if len(days) == 1 else 'days'}"


def _summary(entries: Entries, labels: list[str]) -> Iterator[str]:
    quiet = entries.selection.quiet_hours is not None
    body = []
    for label in labels:
        rows = [row for row in entries.days if row.label == label]
        found = [episode for episode in entries.episodes if episode.label == label]
        quiet_minutes = [row.quiet_minutes for row in rows if row.quiet_minutes is not None]
        cells = [
            in_words(label),
            f"{len(found):,}",
            f"{sum(bool(row.minutes) for row in rows):,} of {sum(row.minutes is not None for row in rows):,}",
            _minutes(sum(row.minutes or 0 for row in rows)),
            *[_minutes(sum(quiet_minutes)) if quiet_minutes else "not recorded"] * quiet,
            length_text(max(episode.length_s for episode in found)) if found else _NOTHING,
            _level(max((episode.lafmax_db for episode in found if episode.lafmax_db is not None), default=None)),
            f"{sum(episode.checked > 0 for episode in found):,}",
        ]
        body.append(_row(cells))
    heads = ["Sound", "Episodes", "Recorded days with it", "Total time", *["In quiet hours"] * quiet, "Longest"]
    return _table("summary", [*heads, f"Highest LAFmax, {entries.level_unit}", "Episodes checked by ear"], body)


def _days(entries: Entries, rows: list[DiaryRow]) -> Iterator[str]:
    chosen, label = entries.selection, rows[0].label
    searched = label if label in partly_searched_labels(entries.store) else None
    strips = day_strips(
        entries.calendar,
        recorded_stretches(entries.store, entries.calendar, chosen.source, searched),
        ((item.instant, item.instant + item.length_s) for item in entries.episodes if item.label == label),
        [row.date for row in rows],
        chosen.quiet_hours,
    )
    quiet = chosen.quiet_hours is not None
    heads = ["Recorded", "Episodes", "Total time", *["In quiet hours"] * quiet, "Longest", "LAeq", "LAFmax", "LA90"]
    keys = [("heard", "episode"), ("recorded", "recorded"), ("", "not recorded"), *[("quiet", "quiet hours")] * quiet]
    legend = "".join(f'<span><i class="strip {kind}"></i>{name}</span>' for kind, name in keys)
    yield f'<p class="legend">{legend}<span>Levels are in {entries.level_unit}; LA90 is the background.</span></p>'
    yield f'<table class="days"><thead><tr><th>Day<th class="axis"><div>{_HOURS}</div>{_cells(heads, "th")}<tbody>'
    unknown_text = "not recorded, or not searched for this sound" if searched else "not recorded"
    for row, strip in zip(rows, strips, strict=True):
        cells = [
            *(_minutes(row.recorded_minutes), f"{row.episodes or 0:,}", _minutes(row.minutes)),
            *["not recorded" if row.quiet_minutes is None else _minutes(row.quiet_minutes)] * quiet,
            *(
                _minutes(row.longest_minutes),
                _level(row.laeq_db),
                _level(row.lafmax_db),
                _level(row.background_la90_db),
            ),
        ]
        unknown = f'<td class="unknown" colspan="{len(heads)}">{unknown_text}'
        figures = unknown if row.minutes is None else _cells(cells)
        yield f"<tr><td>{day_text(row.date, short=True)}<td>{strip}{figures}\n"
    yield "</table>"


def _episodes(entries: Entries) -> Iterator[str]:
    rows = entries.episode_rows
    several = len({source for episode in entries.episodes for source in episode.sources}) > 1
    heads = ["No.", "Day", "From", "To", "Sound", "Length", "Events", "LAeq", "LAFmax", "Checked by ear"]
    heads += ["Recorder"] * several

    def body() -> Iterator[str]:
        for _, numbered in groupby(enumerate(rows, 1), key=lambda item: item[1].start.date()):
            for place, (number, row) in enumerate(numbered):
                length_s = entries.episodes[number - 1].length_s
                cells = [f"{number:,}", day_text(row.start, short=True), f"{row.start:%H:%M:%S}", _end_text(row)]
                cells += [in_words(row.label), length_text(length_s), f"{row.events:,}"]
                cells += [_level(row.laeq_db), _level(row.lafmax_db), _checked_text(row), *[row.sources] * several]
                yield _row(cells, "" if place else ' class="first"')

    clips = " Each audio clip is named by its episode's day, start and sound." if entries.clips else ""
    yield f'<p class="legend">All {len(rows):,} are listed. Levels are in {entries.level_unit}.{clips}</p>'
    yield from _table("episodes", heads, body())


def _end_text(row: EpisodeRow) -> str:
    later = f" ({row.end.day} {row.end:%b})" if row.end.date() != row.start.date() else ""
    return f"{row.end:%H:%M:%S}{later}"


def _checked_text(row: EpisodeRow) -> str:
    if row.checked_events in (0, row.events):
        return "yes" if row.checked_events else "no"
    return f"{row.checked_events:,} of {row.events:,}"


def _minutes(minutes: float | None) -> str:
    return length_text(minutes * 60) if minutes else _NOTHING


def _level(level_db: float | None) -> str:
    return _NOTHING if level_db is None else str(round(level_db)).replace("-", "\N{MINUS SIGN}")


def _facts(facts: Iterable[tuple[str, str]]) -> str:
    return f"<dl>{''.join(f'<dt>{_text(name)}<dd>{_text(value)}</dd>' for name, value in facts)}</dl>\n"


def _table(kind: str, heads: Sequence[str], rows: Iterable[str]) -> Iterator[str]:
    yield f'<table class="{kind}"><thead><tr>{_cells(heads, "th")}<tbody>'
    yield from rows
    yield "</table>"


def _row(cells: Sequence[str], attributes: str = "") -> str:
    return f"<tr{attributes}>{_cells(cells)}\n"


def _cells(cells: Sequence[str], tag: str = "td") -> str:
    return "".join(f"<{tag}>{_text(cell)}" for cell in cells)


def _text(text: str) -> str:
    return escape(one_line(text).encode(errors="replace").decode())
