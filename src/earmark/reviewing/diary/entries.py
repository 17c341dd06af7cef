"""A diary's contents, gathered once for its tables, its document and its clips."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from earmark.reviewing.diary.calendar import Calendar
from earmark.reviewing.diary.days import DiaryRow, QuietHours, rows_of
from earmark.reviewing.diary.episodes import Episode, episodes, level_unit
from earmark.store.clock import from_clock
from earmark.store.database import Store


@dataclass(frozen=True)
class EpisodeRow:
    start: datetime
    end: datetime
    label: str
    minutes: float
    """From its start to its end."""
    sound_minutes: float
    """Without the pauses."""
    events: int
    checked_events: int
    score: float
    laeq_db: float | None
    lafmax_db: float | None
    level_unit: str | None
    sources: str
    clip: str | None
    """The name of its audio file, if clips were written."""


@dataclass(frozen=True)
class DiarySelection:
    """Which of a store's events a diary holds, and how it joins them."""

    gap_s: float
    quiet_hours: QuietHours | None
    since: float | None
    until: float | None
    source: str | None
    labels: list[str] | None
    min_score: float | None


class Entries:
    def __init__(self, store: Store, selection: DiarySelection) -> None:
        self.store, self.selection, self.calendar = store, selection, Calendar(store)
        self.episodes = episodes(
            store,
            selection.gap_s,
            since=selection.since,
            until=selection.until,
            source=selection.source,
            labels=selection.labels,
            min_score=selection.min_score,
            calendar=self.calendar,
        )
        self.clips: dict[int, Path] = {}
        """By the episode's place in the list."""
        self.level_unit = level_unit(store)

    @cached_property
    def days(self) -> list[DiaryRow]:
        chosen = self.selection
        return rows_of(
            *(self.store, self.calendar, self.episodes, chosen.quiet_hours),
            since=chosen.since,
            until=chosen.until,
            source=chosen.source,
            labels=chosen.labels,
        )

    @cached_property
    def episode_rows(self) -> list[EpisodeRow]:
        return [self._row(episode, self.clips.get(index)) for index, episode in enumerate(self.episodes)]

    def _row(self, episode: Episode, clip: Path | None) -> EpisodeRow:
        return EpisodeRow(
            start=episode.start,
            end=from_clock(*self.calendar.local(episode.instant + episode.length_s)),
            label=episode.label,
            minutes=round(episode.length_s / 60, 2),
            sound_minutes=round(episode.sound_s / 60, 2),
            events=episode.events,
            checked_events=episode.checked,
            score=episode.score,
            laeq_db=episode.laeq_db,
            lafmax_db=episode.lafmax_db,
            level_unit=None if episode.lafmax_db is None else self.level_unit,
            sources=", ".join(episode.sources),
            clip=clip.name if clip else None,
        )
