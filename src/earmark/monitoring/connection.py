"""The audio of one unbroken connection to a source, on its way through the model and the level meter."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from earmark.audio.blocks import Samples
from earmark.audio.intervals import IntervalLevels
from earmark.audio.meter import SoundLevelMeter
from earmark.model.events import Event
from earmark.model.stream import Stream
from earmark.monitoring.clips import ClipCutter
from earmark.monitoring.clock import LiveClock
from earmark.monitoring.journal import LiveRecording
from earmark.monitoring.notices import Notice
from earmark.monitoring.outputs import Outputs
from earmark.monitoring.plan import ListeningPlan, SourcePlan

_BATCH_BYTES = 2**18  # the stream holds on to its last batch, so a larger one costs memory for every source
_METER_EVERY_S = 1  # each pass of the meter has a fixed cost, and only the end of an event needs it at once
_RECALL_S = 30  # the meter keeps 8 kB for each of these seconds


class Connection:
    """Its own times count from its first sample, which is `start_s` after listening began."""

    def __init__(
        self,
        plan: ListeningPlan,
        source: SourcePlan,
        outputs: Outputs,
        sample_rate: float,
        clock: LiveClock,
        start_s: float,
    ) -> None:
        self._source, self._outputs, self._sample_rate = source, outputs, sample_rate
        self.clock, self.start_s = clock, start_s
        self.stream = Stream(plan.model.scorer, sample_rate, source.options)
        self._meter = SoundLevelMeter(
            sample_rate, start=clock.time(0), calibration_db=source.options.calibration_db, recall_s=_RECALL_S
        )
        self._recording = LiveRecording(outputs.journal, source, clock) if outputs.journal else None
        self._cutter = ClipCutter(plan.clips, sample_rate) if plan.clips else None
        self._onset_times: dict[tuple[str, float], datetime] = {}
        self._batch: list[Samples] = []
        self._unmetered: list[Samples] = []
        self._batch_bytes, self._batch_s, self._noted_s = 0, 0.0, 0.0

    @property
    def duration_s(self) -> float:
        return self.stream.duration_s + self._batch_s

    def add(self, samples: Samples) -> None:
        """Audio that has queued up is analysed together. That costs far less, so a busy computer can catch up."""
        self._batch.append(samples)
        self._batch_s += len(samples) / self._sample_rate
        self._batch_bytes += samples.nbytes
        if self._batch_bytes >= _BATCH_BYTES:
            self.analyse()

    def analyse(self) -> None:
        if self._batch:
            samples = np.concatenate(self._batch)
            self._batch, self._batch_bytes, self._batch_s = [], 0, 0.0
            if self._cutter:
                self._cutter.add(samples, self.duration_s)
            self._unmetered.append(samples)
            ended, metered_s = self.stream.feed(samples), self._meter.duration_s
            is_due = ended or not metered_s or self.duration_s - metered_s >= _METER_EVERY_S
            self._report(self._measure() if is_due else [], ended)

    def skip(self, seconds: float) -> None:
        self.note_coverage()
        self._report(self._measure() + self._meter.skip(seconds), self.stream.skip(seconds))
        self._noted_s = self.duration_s

    def close(self) -> None:
        self.note_coverage()
        self._report(self._measure() + self._meter.finish(), self.stream.finish(), last=True)

    def note_coverage(self) -> None:
        self.analyse()
        if self._recording and self.duration_s > self._noted_s:
            self._recording.heard(self._noted_s, self.duration_s)
        self._noted_s = self.duration_s

    def level_db(self, seconds: float) -> float:
        """The LAeq of the last so many seconds."""
        end_s = self._meter.duration_s
        return self._meter.event_levels(max(0.0, end_s - seconds), end_s)[0]

    def _measure(self) -> list[IntervalLevels]:
        blocks, self._unmetered = self._unmetered, []
        return self._meter.feed(np.concatenate(blocks)) if blocks else []

    def _report(self, levels: list[IntervalLevels], ended: list[Event], *, last: bool = False) -> None:
        for event in ended:
            self._start(event)
            self._end(event)
        for event in self.stream.open_events:
            self._start(event)
        if self._recording:
            self._recording.levels(levels)
            for label, start_s, samples in self._cutter.finished(last=last) if self._cutter else ():
                self._recording.clip(label, start_s, samples, self._sample_rate)

    def _start(self, event: Event) -> None:
        if (key := (event.label, event.onset)) not in self._onset_times:
            self._onset_times[key] = self.clock.time(event.onset)
            if self._cutter:
                self._cutter.started(event)
            self._notify(Notice("start", self._source.name, replace(event, onset_time=self._onset_times[key])))

    def _end(self, event: Event) -> None:
        onset_time = self._onset_times.pop((event.label, event.onset))
        laeq_db, lafmax_db = self._meter.event_levels(event.onset, event.offset)
        offset_time = max(onset_time, self.clock.time(event.offset))
        event = replace(event, onset_time=onset_time, offset_time=offset_time, laeq_db=laeq_db, lafmax_db=lafmax_db)
        if self._cutter:
            self._cutter.ended(event)
        if self._recording:
            self._recording.event(event)
        self._notify(Notice("end", self._source.name, event))

    def _notify(self, notice: Notice) -> None:
        onset, offset = (round(self.start_s + seconds, 3) for seconds in (notice.event.onset, notice.event.offset))
        self._outputs.notify(self._source, replace(notice, event=replace(notice.event, onset=onset, offset=offset)))
