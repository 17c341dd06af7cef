"""The sound levels of an interval, and of several together."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

FLOOR_POWER = 1e-20
_SHARES = (np.arange(100) + 0.5) / 100
_DETAIL_STEP_DB = 0.02


class IntervalLevels(NamedTuple):
    onset: float
    """Seconds into the recording."""
    offset: float
    covered_s: float
    """How much of the interval was recorded."""
    laeq_db: float
    lafmax_db: float
    la10_db: float
    la90_db: float
    lcpeak_db: float
    overload: bool
    detail: bytes
    """The Fast level at each percentile, from which LA10 and LA90 of a longer interval follow."""


def decibels(power: float) -> float:
    return 10 * math.log10(max(power, FLOOR_POWER))


def summarise(fast_db: NDArray[np.float64], weights: NDArray[np.float64] | None = None) -> tuple[float, float, bytes]:
    """LA10, LA90 and the detail, from Fast levels that last equally long or as long as their `weights` say."""
    if weights is None:
        ordered, shares = np.sort(fast_db), (np.arange(len(fast_db)) + 0.5) / len(fast_db)
    else:
        order = fast_db.argsort()
        ordered, shares = fast_db[order], (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    la10_db, la90_db = np.interp([0.9, 0.1], shares, ordered).tolist()
    steps = np.round(np.interp(_SHARES, shares, ordered) / _DETAIL_STEP_DB).clip(-(2**15), 2**15 - 1)
    return la10_db, la90_db, steps.astype("<i2").tobytes()


def merge(rows: Sequence[Any]) -> IntervalLevels:
    """One or more rows with these attributes, such as stored ones, from the first's onset to the last's offset."""
    seconds = np.array([row.covered_s for row in rows])
    if len(rows) == 1:
        return IntervalLevels(*(getattr(rows[0], name) for name in IntervalLevels._fields))
    fast_db = np.frombuffer(b"".join(row.detail for row in rows), "<i2") * _DETAIL_STEP_DB
    la10_db, la90_db, detail = summarise(fast_db, seconds.repeat(len(_SHARES)))
    return IntervalLevels(
        rows[0].onset,
        rows[-1].offset,
        float(seconds.sum()),
        10 * math.log10(np.average([10 ** (row.laeq_db / 10) for row in rows], weights=seconds)),
        max(row.lafmax_db for row in rows),
        la10_db,
        la90_db,
        max(row.lcpeak_db for row in rows),
        any(row.overload for row in rows),
        detail,
    )
