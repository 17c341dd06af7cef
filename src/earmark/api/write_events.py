"""Events as a table or a label file."""

from collections.abc import Iterable

from earmark.errors import EarmarkError
from earmark.sinks.events import EVENT_FORMATS, Recording, write_recordings
from earmark.sinks.output import Output, choose_format, open_output


def write_events(recordings: Recording | Iterable[Recording], output: Output, *, format: str | None = None) -> None:
    """Write what `earmark.detect` found, as `earmark detect -o` does.

    Args:
        recordings: One result of `earmark.detect`, or several. `dataclasses.replace` gives one other events.
        output: A path or an open text file; `-` is standard output.
        format: `table`, `csv`, `tsv`, `json`, `jsonl`, `raven`, `audacity` or `dcase`. By default it follows the
            output's name.

    Example:
        earmark.write_events(earmark.detect("night.flac"), "night.txt", format="audacity")
    """
    listed = list(recordings) if isinstance(recordings, Iterable) else [recordings]
    if not all(isinstance(item, Recording) for item in listed):
        raise EarmarkError("write_events takes the recordings that earmark.detect returns")
    format_name = choose_format(format, output, EVENT_FORMATS)
    if format_name == "audacity" and len(listed) > 1:
        raise EarmarkError("Audacity labels are for one recording, and there are several")
    with open_output(output) as file:
        write_recordings(file, format_name, listed)
