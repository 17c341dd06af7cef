"""Waveforms, spectrograms, confusion matrices and learning curves."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from earmark.atomic import replacing
from earmark.audio.frontend import FrontEnd, band_edges_hz
from earmark.errors import EarmarkError, require_extra
from earmark.fitting.run_scores import Curves
from earmark.sinks.tables import one_line
from earmark.sinks.thumbnail import Thumbnail

require_extra("plot", "matplotlib")

from matplotlib import rc_context  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
_PLAIN_TEXT: Any = {"text.parse_math": False, "font.size": 8}  # a dollar sign in a name is not mathematics
_RANGE_DB = 80


def _save(figure: Figure, path: Path) -> None:
    format_name = path.suffix[1:].lower()
    if format_name not in _FORMATS:
        raise EarmarkError(f"{path}: a picture's name must end in one of .{', .'.join(_FORMATS)}")
    with replacing(path) as partial:
        figure.savefig(partial, format=format_name, dpi=110)


def _title(text: str) -> str:
    return one_line(text).encode(errors="replace").decode()


@rc_context(_PLAIN_TEXT)
def save_sounds(sounds: Sequence[tuple[str, Thumbnail, Thumbnail]], front_end: FrontEnd, path: Path) -> None:
    """Takes each sound's title, its waveform (highest sample and negated lowest) and its frames."""
    columns = min(len(sounds), 5)
    rows = -(-len(sounds) // columns)
    figure = Figure((max(9, 2.9 * columns), 3.6 * rows), layout="constrained")
    grid = figure.add_gridspec(2 * rows, columns, height_ratios=[1, 2] * rows)
    centres_hz = band_edges_hz(front_end)[1:-1]
    ticks_hz = [hz for hz in (500, 1000, 2000, 4000, 8000, 16000) if hz < centres_hz[-1]]
    for number, (title, waveform, spectrogram) in enumerate(sounds):
        row, column = divmod(number, columns)
        wave_axes, mel_axes = figure.add_subplot(grid[2 * row, column]), figure.add_subplot(grid[2 * row + 1, column])
        duration_s = spectrogram.row_count * front_end.hop_s
        highs, negated_lows = waveform.rows().T
        wave_axes.fill_between(np.linspace(0, duration_s, len(highs)), -negated_lows, highs, linewidth=0.5, color="C0")
        wave_axes.set(title=_title(title), xlim=(0, duration_s), xticklabels=[])
        frames = spectrogram.rows()
        extent = (0, duration_s, -0.5, front_end.mel_bands - 0.5)
        mel_axes.imshow(
            frames.T, "magma", origin="lower", aspect="auto", extent=extent, vmin=float(frames.max()) - _RANGE_DB
        )
        mel_axes.set_yticks(np.searchsorted(centres_hz, ticks_hz), [f"{hz / 1000:g}" for hz in ticks_hz])
        mel_axes.set(xlabel="time (s)", ylabel="" if column else "frequency (kHz)")
    _save(figure, path)


@rc_context(_PLAIN_TEXT)
def save_confusion(confusion: dict[str, dict[str, int]], path: Path, title: str) -> None:
    counts = np.array([list(row.values()) for row in confusion.values()])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    side = min(20, 4 + 0.2 * len(counts))
    figure = Figure((side, side), layout="constrained")
    axes = figure.add_subplot(title=title, xlabel="answer", ylabel="true class")
    axes.imshow(shares, "Blues", vmin=0, vmax=1)
    if len(counts) <= 100:
        axes.set_xticks(range(len(counts)), map(_title, confusion), rotation=90)
        axes.set_yticks(range(len(counts)), map(_title, confusion))
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=7)
    _save(figure, path)


@rc_context(_PLAIN_TEXT)
def save_curves(folds: dict[str, Curves], path: Path, title: str) -> None:
    figure = Figure((9, 3.4), layout="constrained")
    figure.suptitle(title)
    for axes, key in zip(figure.subplots(1, 2), ("loss", "validation_accuracy"), strict=True):
        for name, curves in folds.items():
            axes.plot(
                range(1, len(curves) + 1),
                [epoch.get(key, np.nan) for epoch in curves],
                ".-",
                label=f"fold {_title(name)}",
            )
        axes.set(xlabel="epoch", ylabel=key.replace("_", " "))
    figure.axes[0].legend()
    _save(figure, path)
