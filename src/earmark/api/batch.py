"""What the calls that work on many files have in common."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TextIO

from earmark.audio.files import find_audio
from earmark.errors import AudioError, EarmarkError
from earmark.parallel import can_fork, core_count, ordered_map
from earmark.sinks.output import Output, open_output, output_path

_MANY_CLIPS = 256

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
"""A file or a folder, or several."""
OnError = Callable[[AudioError], object] | None


def expand_paths(paths: Paths) -> list[Path]:
    """The files that were named, and those in the folders that were."""
    return find_audio(named_paths(paths))


def named_paths(paths: Paths) -> list[Path]:
    named = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str | bytes) else [paths]
    if not all(isinstance(path, str | os.PathLike) for path in named):
        raise EarmarkError("this call takes paths; for samples or an open file, use the methods of earmark.load()")
    return list(map(Path, named))


def map_clips[T, R](job: Callable[[T], R], clips: Sequence[T]) -> Iterator[R]:
    """Like `map` on every core, for jobs so small that many of them run faster in processes than in threads."""
    if len(clips) >= _MANY_CLIPS and can_fork():
        from earmark.processes import forked_map  # slow to import

        return forked_map(job, clips)
    return ordered_map(job, clips, min(len(clips), core_count()))


def each_result[T](
    paths: list[Path], results: Iterable[T | AudioError], *, on_error: OnError = None, progress: bool = False
) -> Iterator[tuple[Path, T]]:
    """Go through the files that worked. One that failed is handed to `on_error`, or else its error is raised."""
    if progress and len(paths) > 1:
        from earmark.progress import Progress  # slow to import, and one clip does not need it

        results = Progress(results, total=len(paths), leave=False, unit="file", delay=0.5)
    for path, result in zip(paths, results, strict=True):
        if not isinstance(result, AudioError):
            yield path, result
        elif on_error:
            on_error(result)
        else:
            raise result


def deliver[T](results: Iterator[T], output: Output | None, write: Callable[[TextIO, Iterator[T]], None]) -> None:
    """Work through the results, and `write` them as they come if there is an output."""
    first = next(results, None)
    if output is None:
        for _ in results:
            pass
    elif first is not None or not output_path(output):  # an earlier result is worth more than an empty one
        with open_output(output) as file:
            write(file, chain([] if first is None else [first], results))
