"""One label for each of many files."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from earmark.api.batch import OnError, Paths, deliver, each_result, expand_paths, map_clips
from earmark.errors import AudioError
from earmark.model.clip import Classification
from earmark.model.model import Model, load
from earmark.model.registry import model_path
from earmark.sinks.output import Output, check_text_output, choose_format
from earmark.sinks.tables import ROW_FORMATS, write_rows


class Classifications(dict[Path, Classification]):
    """Each file's result, in the order in which the files were found."""

    def rows(self) -> list[dict[str, object]]:
        """A row for each file with a column for each class's score, as `pandas.DataFrame` takes them."""
        rows: list[dict[str, object]] = []
        for path, result in self.items():
            own = {"file": str(path), "label": result.label, "score": result.score}
            rows.append(
                own | {f"{name}_score" if name in own else name: score for name, score in result.scores.items()}
            )
        return rows


def classify(
    paths: Paths,
    *,
    model: str | os.PathLike[str] | Model = "default",
    channel: int | None = None,
    track: int | None = None,
    output: Output | None = None,
    format: str | None = None,
    on_error: OnError = None,
    progress: bool = False,
) -> Classifications:
    """Give each file one label, using every core.

    Args:
        paths: A file or a folder, or several.
        model: A bundled model's name, a model file, or a loaded model.
        channel: Use only this channel, counted from 1.
        track: Read this audio track, counted from 1.
        output: Also write the results to this path or open text file; `-` is standard output.
        format: `table`, `csv`, `tsv`, `json` or `jsonl`. By default it follows the output's name.
        on_error: Is called with the `AudioError` of each file that cannot be read, and the work goes on. Without
            it the error is raised.
        progress: Show a bar on standard error.

    Example:
        results = earmark.classify("sounds/", on_error=print)
        for path, result in results.items():
            print(path, result.label)
    """
    files, format_name = expand_paths(paths), choose_format(format, output, ROW_FORMATS)
    check_text_output(output, files if isinstance(model, Model) else [*files, model_path(model)])
    classified = _classify_files(model if isinstance(model, Model) else load(model), files, channel, track)
    results = Classifications()

    def write(file: TextIO, found: Iterator[Path]) -> None:
        columns = ["file", "label", "score", *([] if format_name == "table" else ["scores"])]
        write_rows(file, format_name, columns, (_row(path, results[path]) for path in found))

    def keep() -> Iterator[Path]:
        for path, result in each_result(files, classified, on_error=on_error, progress=progress):
            results[path] = result
            yield path

    deliver(keep(), output, write)
    return results


def _row(path: Path, result: Classification) -> dict[str, object]:
    scores = {label: round(score, 3) for label, score in result.scores.items()}
    return {"file": str(path), "label": result.label, "score": round(result.score, 3), "scores": scores}


def _classify_files(
    model: Model, paths: list[Path], channel: int | None, track: int | None
) -> Iterator[Classification | AudioError]:
    def classify_file(path: Path) -> Classification | AudioError:
        try:
            return model.classify(path, channel=channel, track=track)
        except AudioError as error:
            return error

    return map_clips(classify_file, paths)
