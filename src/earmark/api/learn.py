"""Teaching a bundled model new sounds from a few examples, with no training framework."""

import os
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path

import numpy as np

from earmark import limits
from earmark.data.clips import class_names
from earmark.data.layouts import files_of, read_data_set
from earmark.data.seen import seen_marks
from earmark.errors import DataError, EarmarkError
from earmark.fitting.learning import head_fitter, read_examples, with_classes
from earmark.fitting.negatives import negatives_for
from earmark.model.file import write_model_file
from earmark.model.model import Model, load
from earmark.model.registry import model_path
from earmark.sinks.output import check_output
from earmark.sinks.tables import table_text

_LOWEST_RATE, _HIGHEST_RATE = 0.1, 60  # the negatives hold too few hours to tell of a lower one


@dataclass(frozen=True)
class LearnedClass:
    """What to expect of one new class."""

    label: str
    examples: int
    found_when_left_out: int | None
    """How many examples raise an event in a model that was fitted without them. None if there is only one."""
    false_events_per_hour: float
    """In the bundled everyday sound, each part scored by a fit that did not see it."""
    alike_sounds: list[str]
    """The bundled sounds that are so like the class that they were not used against it. It may fire on them."""


@dataclass(frozen=True)
class Learned:
    """The result of `earmark.learn`. Printing it gives the command's table."""

    model: Model
    classes: list[LearnedClass]

    def rows(self) -> list[dict[str, object]]:
        """A row for each new class, as `pandas.DataFrame` takes them."""
        return [dict(vars(item)) for item in self.classes]

    def __str__(self) -> str:
        rows = [
            (
                item.label,
                item.examples,
                "needs 2" if item.found_when_left_out is None else f"{item.found_when_left_out} of {item.examples}",
                item.false_events_per_hour,
                ", ".join(item.alike_sounds),
            )
            for item in self.classes
        ]
        heads = ("class", "examples", "found when left out", "false events an hour", "may also fire on")
        return table_text([heads, *rows])


def learn(
    data: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    start: str | os.PathLike[str] | Model = "everyday",
    keep: bool = False,
    false_events_per_hour: float = 1.0,
) -> Learned:
    """Fit a head for your own classes on a bundled encoder, and say what to expect of it.

    Args:
        data: A folder, a table, a recording or a store, in any of the layouts of docs/data.md.
        output: Also write the model to this file.
        start: A bundled model's name, or a model that `learn` made. From `default` the result fits a microcontroller.
        keep: Keep the starting model's classes beside the new ones.
        false_events_per_hour: What each class's threshold allows in everyday sound. A higher rate finds more.

    Example:
        learned = earmark.learn("sounds/", "mine.earmark")
        print(learned)
        print(learned.model.classify("clip.wav").label)
    """
    if not isinstance(false_events_per_hour, Real) or not _LOWEST_RATE <= false_events_per_hour <= _HIGHEST_RATE:
        raise EarmarkError(
            f"the false events an hour are {false_events_per_hour!r}; give {_LOWEST_RATE} to {_HIGHEST_RATE}"
        )
    if output is not None:
        check_output(Path(output), [*files_of(Path(data)), *([] if isinstance(start, Model) else [model_path(start)])])
    base = start if isinstance(start, Model) else load(start)
    bank, data_set = negatives_for(base.file), read_data_set(data)
    if not (labels := class_names(data_set.clips)):
        raise DataError(f"{data}: has no example of any class but 'other'")
    if len(labels) + keep * len(base.labels) > limits.MAX_CLASSES:
        raise DataError(f"with the kept classes there would be more than the {limits.MAX_CLASSES:,} that earmark takes")
    features, steps = read_examples(base.scorer, data_set.clips)
    fitter = head_fitter(bank, data_set, features, steps)
    fitted = {label: fitter.fit(label, false_events_per_hour) for label in labels}
    file = with_classes(base.file, fitted, keep=keep)
    seen = seen_marks(features, np.arange(len(data_set.clips)), base.spec.seen)
    credit = base.spec.credit if data_set.credit in base.spec.credit else f"{base.spec.credit}; {data_set.credit}"
    file = replace(file, spec=replace(file.spec, seen=seen, credit=credit))
    if output is not None:
        write_model_file(file, Path(output))
    classes = [
        LearnedClass(label, item.examples, item.found_when_left_out, item.false_events_per_hour, item.alike_sounds)
        for label, item in fitted.items()
    ]
    return Learned(Model(file), classes)
