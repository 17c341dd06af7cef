"""Finding events in many files, on this machine's cores or on a Dask cluster."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from earmark.audio.clock import Clock
from earmark.audio.decode import open_audio
from earmark.errors import AudioError, EarmarkError, require_extra
from earmark.model.file import ModelFile
from earmark.model.options import DetectOptions
from earmark.model.scorer import Scorer
from earmark.model.stream import Stream
from earmark.parallel import core_count, ordered_map
from earmark.sinks.events import Recording
from earmark.sinks.sketch import Sketch

_CONNECT_TIMEOUT_S = 10


@dataclass(frozen=True)
class DetectJob:
    model: ModelFile
    options: DetectOptions
    channel: int | None = None
    start: datetime | None = None
    spectrogram_columns: int = 0

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.model)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "scorer"}  # a worker makes its own

    def check(self) -> None:
        """Refuse wrong options once, and not for each file."""
        Stream(self.scorer, self.model.spec.front_end.sample_rate, self.options)


def detect_file(path: Path, job: DetectJob) -> Recording | AudioError:
    spec, warnings = job.model.spec, list[str]()
    sketch = Sketch(job.spectrogram_columns) if job.spectrogram_columns else None
    try:
        with open_audio(path, channel=job.channel, on_warning=warnings.append) as audio:
            stream = Stream(job.scorer, audio.sample_rate, job.options, sketch.feed if sketch else None)
            events = sorted(stream.run(audio.blocks), key=lambda event: (event.onset, event.label))
    except AudioError as error:
        return error
    top_hz = min(audio.sample_rate, spec.front_end.sample_rate) / 2
    start = job.start or Clock().start_of(path, audio.metadata)
    return Recording(
        path, stream.duration_s, top_hz, job.channel, start, events, warnings, sketch.rows() if sketch else None
    )


def detect_files(job: DetectJob, paths: list[Path], scheduler: str | None = None) -> Iterator[Recording | AudioError]:
    """Results come in the order of `paths`."""
    if scheduler:
        return _on_cluster(job, paths, scheduler)
    return ordered_map(lambda path: detect_file(path, job), paths, min(len(paths), core_count()))


def _on_cluster(job: DetectJob, paths: list[Path], scheduler: str) -> Iterator[Recording | AudioError]:
    require_extra("cluster", "distributed")
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError):
        raise EarmarkError(f"no Dask scheduler answers at {scheduler}") from None
    with client:
        # As a task's result the model is sent once, and can be made again if the worker that holds it dies.
        shared_job = client.submit(replace, job)
        futures = client.map(detect_file, [path.absolute() for path in paths], job=shared_job, pure=False)[::-1]
        for path in paths:
            try:
                result = futures.pop().result()
            except KilledWorker:
                result = AudioError(f"{path}: every worker that tried it died")
            except Exception as error:  # Dask hands on whatever a worker or its connection raised
                raise EarmarkError(f"the cluster failed on {path}: {error!r}") from None
            yield replace(result, path=path) if isinstance(result, Recording) else result
