"""Counting false events in the test places. An event is false if its class is not possible in its file."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from earmark.fitting.event_scores import Span
from earmark.fitting.soundscapes import samples_of
from recipes.classes import URBAN
from recipes.corpus import Corpus
from recipes.make_splits import read_rows

_LONG_S, _RESAMPLES = 20, 2000


class Places:
    """The files of one role, without those in which all ten classes are possible unless `every_file` is set."""

    def __init__(self, corpus: Corpus, role: str = "test", *, every_file: bool = False) -> None:
        rows = [row for row in read_rows(corpus.data / "places/places.tsv", "\t") if row["role"] == role]
        clips = [corpus.clips[index] for index in np.flatnonzero(corpus.place_roles == role)]
        kept = [at for at, row in enumerate(rows) if every_file or not set(URBAN) <= set(row["possible"].split(";"))]
        self.rows, self.clips = [rows[at] for at in kept], [clips[at] for at in kept]
        self.sounds = list(map(samples_of, self.clips))
        self.hours = np.array([float(row["seconds"]) / 3600 for row in self.rows])

    def false_events(self, found: Sequence[Sequence[Span]]) -> dict:
        """`found` has each file's events of the ten classes. The interval is 95%, from resampling groups of files."""
        false = [
            [event for event in events if event.label not in row["possible"].split(";")]
            for events, row in zip(found, self.rows, strict=True)
        ]
        counts, hours, is_long = np.array(list(map(len, false))), self.hours, self.hours > _LONG_S / 3600
        groups = np.unique_inverse([row["group"] for row in self.rows])[1]
        draws = np.random.default_rng(0).integers(groups.max() + 1, size=(_RESAMPLES, groups.max() + 1))
        rates = np.bincount(groups, counts)[draws].sum(axis=1) / np.bincount(groups, hours)[draws].sum(axis=1)
        events = [event for events in false for event in events]
        sources = Counter(row["file"].split("/")[0] for row, own in zip(self.rows, false, strict=True) for _ in own)
        return {
            "hours": round(hours.sum(), 2),
            "per_hour": round(counts.sum() / hours.sum(), 1),
            "interval": np.percentile(rates, [2.5, 97.5]).round(1).tolist(),
            "per_hour_in_long_files": round(counts[is_long].sum() / hours[is_long].sum(), 1),
            "minutes_per_hour": round(sum(event.offset - event.onset for event in events) / 60 / hours.sum(), 2),
            "by_class": dict(Counter(event.label for event in events).most_common()),
            "by_set": dict(sources.most_common()),
        }
