"""Operations on a plane of cell labels."""

from functools import cached_property

import numpy as np

from stainwise.windows import Window


def cell_borders(labels: np.ndarray) -> np.ndarray:
    """The pixels of each cell that touch another cell or the background."""
    differs = np.zeros(labels.shape, bool)
    down, across = labels[1:] != labels[:-1], labels[:, 1:] != labels[:, :-1]
    differs[1:] |= down
    differs[:-1] |= down
    differs[:, 1:] |= across
    differs[:, :-1] |= across
    return differs & (labels != 0)


class CellPixels:
    """The pixels of a label plane, grouped by cell. Built once, it serves every channel."""

    def __init__(self, labels: np.ndarray) -> None:
        # Sorting runs of equal labels within rows, not pixels, is a tenth of the work.
        begins = np.ones(labels.shape, bool)
        np.not_equal(labels[:, 1:], labels[:, :-1], out=begins[:, 1:])
        run_starts = np.flatnonzero(begins)
        run_labels = labels.take(run_starts)
        order = np.flatnonzero(run_labels)
        order = order[np.argsort(run_labels[order], kind="stable")]
        self._run_starts, self._run_lengths = run_starts[order], np.diff(run_starts, append=labels.size)[order]
        ranked = run_labels[order]
        self._first_runs = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1])[: len(ranked)])

        self.shape = labels.shape
        self.ids = ranked[self._first_runs].astype(np.int64)
        self.areas = np.add.reduceat(self._run_lengths, self._first_runs)
        self.starts = np.cumsum(self.areas) - self.areas

    @cached_property
    def pixels(self) -> np.ndarray:
        """Each gathered value's place in the flattened plane."""
        lengths = self._run_lengths
        pixels = np.repeat(self._run_starts - (np.cumsum(lengths) - lengths), lengths)
        pixels += np.arange(len(pixels))
        return pixels

    def gather(self, plane: np.ndarray) -> np.ndarray:
        """The plane's values in cells, cell by cell."""
        return plane.take(self.pixels)

    def scatter(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `gather`, with 0 outside cells."""
        plane = np.zeros(self.shape, values.dtype)
        plane.ravel()[self.pixels] = values
        return plane

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Per cell, the sum of gathered values; exact for integers, so the same however cells are cut into tiles."""
        return np.add.reduceat(values, self.starts, dtype=np.float64)

    def coordinates(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of each gathered value."""
        return np.divmod(self.pixels, self.shape[1])

    def coordinate_sums(self) -> np.ndarray:
        """Per cell, the sums of its pixels' rows and of their columns."""
        rows, columns = np.divmod(self._run_starts, self.shape[1])
        middles = np.stack([rows, columns + (self._run_lengths - 1) / 2])
        return np.add.reduceat(middles * self._run_lengths, self._first_runs, axis=1)

    def occupied(self) -> Window:
        """The smallest window that holds every cell."""
        rows, columns = np.divmod(self._run_starts, self.shape[1])
        return Window(*map(int, (rows.min(), columns.min(), rows.max() + 1, (columns + self._run_lengths).max())))
