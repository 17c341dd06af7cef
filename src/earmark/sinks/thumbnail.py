"""A picture's worth of a recording of any length."""

import numpy as np

from earmark.audio.blocks import Floats


class Thumbnail:
    """Keeps the maximum of each stretch of rows, and doubles the stretch whenever there would be too many."""

    def __init__(self, most_rows: int) -> None:
        self._most_rows = most_rows
        self._kept: Floats | None = None
        self._stretch = 1
        self.row_count = 0

    def feed(self, rows: Floats) -> None:
        if len(rows) == 0:
            return
        if self._kept is None:
            self._kept = np.full((2 * (self._most_rows // 2), rows.shape[1]), -np.inf, np.float32)
        while self.row_count + len(rows) > len(self._kept) * self._stretch:
            halved = np.maximum(self._kept[0::2], self._kept[1::2])
            self._kept, self._stretch = np.concatenate([halved, np.full_like(halved, -np.inf)]), 2 * self._stretch
        first, filled = divmod(self.row_count, self._stretch)
        maxima = np.maximum.reduceat(rows, np.arange(-filled, len(rows), self._stretch).clip(min=0))
        target = self._kept[first : first + len(maxima)]
        np.maximum(target, maxima, out=target)
        self.row_count += len(rows)

    def rows(self) -> Floats:
        assert self._kept is not None
        return self._kept[: -(-self.row_count // self._stretch)]
