"""Finding the stretches of recordings that are most like some examples."""

import heapq
import os
import re
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime
from numbers import Integral
from pathlib import Path
from typing import Self

import numpy as np

from earmark.api.batch import OnError, Paths, each_result, expand_paths, named_paths
from earmark.api.hits import Hit, Hits, HitSinks, Searched
from earmark.audio.clock import Clock
from earmark.audio.decode import open_audio
from earmark.audio.files import find_audio
from earmark.data.clips import Clip
from earmark.data.recordings import clip_span
from earmark.errors import AudioError, EarmarkError, warn
from earmark.fitting.examples import ExampleSteps
from earmark.fitting.head_fitting import HeadFitter
from earmark.fitting.learning import example_steps, with_classes, with_context
from earmark.fitting.negatives import negatives_for
from earmark.model.events import Event
from earmark.model.hits import Candidate, find_candidates
from earmark.model.model import Model, load
from earmark.model.recent import LevelSum
from earmark.model.registry import model_path
from earmark.model.scorer import Scorer, TimedFrames
from earmark.model.spec import OTHER, label_key
from earmark.parallel import core_count, ordered_map
from earmark.sinks.events import Recording, with_clock_times
from earmark.sinks.output import Output

_TIME = r"(?:\d{1,4}:){0,2}(?:\d{1,9}(?:\.\d*)?|\.\d+)"
_STRETCH = re.compile(rf"(.+)@({_TIME})-({_TIME})", re.DOTALL)
_MOST_HITS = 10_000


def search(
    examples: Paths,
    paths: Paths,
    *,
    model: str | os.PathLike[str] | Model = "everyday",
    top: int = 20,
    label: str = "match",
    channel: int | None = None,
    track: int | None = None,
    start: datetime | None = None,
    time_format: str | None = None,
    timezone: str | None = None,
    store: str | os.PathLike[str] | None = None,
    source: str | None = None,
    output: Output | None = None,
    format: str | None = None,
    on_error: OnError = None,
    progress: bool = False,
) -> Hits:
    """Rank the stretches of recordings that are most like the examples, the best first.

    Args:
        examples: A file, a folder or a stretch of a file such as `night.flac@12.5-14`, or several of them.
        paths: The file or folder to search, or several.
        model: A bundled model's name, or a model that `learn` made. Only its encoder is used.
        top: How many hits to give, over all the files.
        label: What the hits are called, which is the class that `learn` will make of them.
        channel, track, start, time_format, timezone, source, on_error, progress: As in `earmark.detect`.
        store: Also keep the hits in this SQLite file, where `earmark.review` can correct them.
        output: Also write the hits to this path or open text file; `-` is standard output. A folder (one that
            exists, or text that ends in `/`) gets a file for each recording that has a hit.
        format: Any of `earmark.detect`'s. By default it follows the output's name.

    Example:
        for hit in earmark.search("night.flac@4-6", "recordings/", top=5):
            print(hit.file, hit.onset, hit.offset, hit.score)
    """
    if not isinstance(top, Integral) or not 1 <= top <= _MOST_HITS:
        raise EarmarkError(f"the number of hits is {top!r}; give 1 to {_MOST_HITS:,}")
    if not isinstance(label, str) or label_key(label) in ("", OTHER):
        raise EarmarkError(f"the hits cannot be called {label!r}; give the name of the sound")
    clips, files = [clip for path in named_paths(examples) for clip in _clips(path, label)], expand_paths(paths)
    if not clips:
        raise EarmarkError("a search needs an example")
    if start is not None and (not isinstance(start, datetime) or len(files) > 1):
        raise EarmarkError("the start must be a date and time, and of one recording")
    inputs = [*(clip.path for clip in clips), *([] if isinstance(model, Model) else [model_path(model)])]
    clock, base = Clock(time_format, timezone), model if isinstance(model, Model) else load(model)
    job = _Search(base.scorer, label, top, channel, track, clock, start and clock.localise(start)).taught(clips, files)
    settings: dict[str, object] = {
        "labels": [label],
        "model_hash": job.scorer.file.content_hash,
        "channel": channel,
        "track": track,
    }
    settings |= {"start": job.start, "time_format": time_format, "timezone": timezone}

    with ExitStack() as cleanup:
        sinks = HitSinks(cleanup, files, inputs, output, format, store, source)
        results = ordered_map(job.scan, files, min(len(files), core_count()))
        searched, best = list[Searched](), list[tuple[Recording, Candidate]]()
        for _, (item, candidates) in each_result(files, results, on_error=on_error, progress=progress):
            for warning in item.recording.warnings:
                warn(warning)
            best += [(item.recording, candidate) for candidate in candidates]
            best = heapq.nlargest(top, best, lambda pair: pair[1].logit)
            searched.append(item)
        hits = Hits(ordered_map(lambda pair: job.measured(*pair), best))
        sinks.write(searched, hits, label, settings)
    return hits


def _clips(path: Path, label: str) -> list[Clip]:
    """A file whose own name looks like a stretch is taken whole."""
    if path.exists() or not (parts := _STRETCH.fullmatch(str(path))):
        if not path.exists() and "@" in path.name:
            raise AudioError(f"{path}: is neither a file nor a stretch in seconds like night.flac@12.5-14")
        return [Clip(file, label, str(file)) for file in find_audio([path])]
    onset, offset = (sum(float(part) * 60**at for at, part in enumerate(t.split(":")[::-1])) for t in parts.group(2, 3))
    if offset < onset:
        raise AudioError(f"{path}: the stretch ends before it starts")
    return [Clip(Path(parts[1]), label, parts[1], span_s=clip_span(onset, offset))]


@dataclass(frozen=True)
class _Search:
    scorer: Scorer
    label: str
    top: int
    channel: int | None
    track: int | None
    clock: Clock
    start: datetime | None

    def taught(self, clips: list[Clip], files: list[Path]) -> Self:
        """With a head for the examples. One that is cut from a searched file is heard on the same channel and track."""
        base, searched = self.scorer.file, set(map(os.path.abspath, files))
        front_end = base.spec.front_end

        def steps(clip: Clip) -> ExampleSteps:
            channel, track = (self.channel, self.track) if os.path.abspath(clip.path) in searched else (None, None)
            start_s, end_s = with_context(clip).span_s or (0, None)
            with open_audio(clip.path, channel=channel, track=track, start_s=start_s, end_s=end_s) as audio:
                frames = np.concatenate(
                    [np.empty((0, front_end.mel_bands), np.float32), *TimedFrames(front_end, audio)]
                )
            return example_steps(self.scorer, clip, frames, len(clips))

        fitter = HeadFitter(negatives_for(base), clips, list(ordered_map(steps, clips)))
        file = with_classes(base, {self.label: fitter.fit(self.label)}, keep=False)
        return replace(self, scorer=Scorer(file, self.scorer.encode))

    def scan(self, path: Path) -> tuple[Searched, list[Candidate]] | AudioError:
        front_end, warnings = self.scorer.file.spec.front_end, list[str]()
        try:
            with open_audio(path, channel=self.channel, track=self.track, on_warning=warnings.append) as audio:
                start = self.start or self.clock.start_of(path, audio.metadata)
                candidates = find_candidates(self.scorer, frames := TimedFrames(front_end, audio), self.top)
        except AudioError as error:
            return error
        top_hz, heard = min(audio.sample_rate, front_end.sample_rate) / 2, frames.timing.stretches(frames.heard_s)
        duration_s = frames.timing.onset_s(frames.heard_s)
        return Searched(Recording(path, duration_s, top_hz, self.channel, start, [], warnings), heard), candidates

    def measured(self, recording: Recording, found: Candidate) -> Hit:
        """Only the few stretches that became hits are read again, for their levels."""
        level, stretch = LevelSum(), {"start_s": found.onset, "end_s": found.offset}
        with open_audio(recording.path, None, self.channel, lambda _: None, track=self.track, **stretch) as audio:
            for block in audio.recorded:
                level.add(block)
        peak_db, leq_db = (round(value, 1) for value in level.decibels())
        event = Event(round(found.onset, 3), round(found.offset, 3), self.label, round(found.score, 3), peak_db, leq_db)
        return Hit(**vars(with_clock_times([event], recording.start)[0]), file=recording.path)
