"""Operations on a plane of cell labels."""

import numpy as np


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
        flat = labels.ravel()
        # Sorting runs of equal labels, not pixels, is a tenth of the work.
        run_starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1]))
        run_lengths = np.diff(run_starts, append=flat.size)
        run_labels = flat[run_starts]
        order = np.flatnonzero(run_labels)
        order = order[np.argsort(run_labels[order], kind="stable")]
        lengths = run_lengths[order]
        offsets = np.cumsum(lengths) - lengths
        ids, first_runs = np.unique(run_labels[order], return_index=True)

        self.shape = labels.shape
        self.ids = ids.astype(np.int64)
        self.pixels = np.repeat(run_starts[order] - offsets, lengths) + np.arange(lengths.sum())
        self.starts = offsets[first_runs]
        self.areas = np.diff(self.starts, append=len(self.pixels))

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
        rows = self.pixels // self.shape[1]
        return rows, self.pixels - rows * self.shape[1]
