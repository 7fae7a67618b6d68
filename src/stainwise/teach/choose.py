"""Which cells are worth a person's look."""

from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
from scipy.spatial import KDTree
from sklearn.mixture import GaussianMixture

from stainwise.call.levels import LogScale, spaced_sample

Sides = tuple[np.ndarray, np.ndarray]  # rows of the likely negative and the likely positive cells, best first

_MOST_CELLS = 20_000  # that are fitted or ranked


@dataclass(frozen=True)
class Choice:
    by: str = "mixed"  # or "bands", or "doubt"
    count: int = 100
    percentiles: tuple[float, float, float, float] = (2, 12, 88, 98)
    sparse: bool = False
    max_neighbours: int | None = None
    size: int = 64
    seed: int = 0


def choose_cells(means: np.ndarray, scores: np.ndarray, places: np.ndarray, choice: Choice) -> dict[int, bool]:
    """Rows, each with whether it is likely positive: half of either kind, as far as there are that many."""
    rng = np.random.default_rng(choice.seed)
    if choice.by == "bands":
        *sides, likely = by_bands(means, choice.percentiles, rng)
    else:
        likely, sides = scores > 0.5, list(by_doubt(scores))
    if choice.by == "mixed":
        # Doubt finds the border; the bands, and a half at random, find where the network is wrong and sure of it.
        shuffled = rng.permutation(len(means))
        banded = np.array(_in_turn(*by_bands(means, choice.percentiles, rng)[:2], most=choice.count), int)
        sides = [
            np.array(
                _in_turn(
                    doubtful,
                    *(rows[likely[rows] == side] for rows in (shuffled[::2], banded, shuffled[1::2])),
                    most=_MOST_CELLS,
                ),
                int,
            )
            for side, doubtful in enumerate(sides)
        ]
    if choice.sparse or choice.max_neighbours is not None:
        sides[1] = sides[1][_is_sparse(places, likely, sides[1], choice)]
    rows = np.array(_in_turn(*sides, most=3 * choice.count), int)
    taken = np.zeros(len(rows), bool)
    for side in (False, True):
        quota = max(choice.count // 2 if side else -(-choice.count // 2), choice.count - len(sides[not side]))
        _take_apart(places[rows], likely[rows] == side, taken, quota, choice.size)
    return {int(row): bool(likely[row]) for row in rows[taken]}


def by_doubt(scores: np.ndarray) -> Sides:
    order = np.argsort(np.abs(scores - 0.5), kind="stable")
    return order[scores[order] <= 0.5], order[scores[order] > 0.5]


def by_bands(
    means: np.ndarray, percentiles: tuple[float, ...], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """CSPOT's choice: the two classes of a mixture on intensity, within two bands of percentiles.

    Also, which cells are of the brighter class. A class with no cell in its band is taken whole.
    """
    levels = LogScale.of(means).levels(means)
    edges = np.percentile(levels, percentiles).reshape(2, 2)
    bright = _upper_class(levels, edges.mean(axis=1))
    sides = []
    for side, (low, high) in enumerate(edges):
        members = bright == side
        banded = members & (levels >= low) & (levels <= high)
        sides.append(rng.permutation(np.flatnonzero(banded if banded.any() else members)))
    return sides[0], sides[1], bright


def _upper_class(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    if values.min() == values.max():
        return np.zeros(len(values), bool)
    starts = starts if starts[0] < starts[1] else np.array([values.min(), values.max()])
    column = values.astype(float)[:, np.newaxis]
    mixture = GaussianMixture(
        2, covariance_type="tied", means_init=starts[:, np.newaxis], init_params="random_from_data", random_state=0
    )
    mixture.set_params(precisions_init=[[4 / column.var()]], weights_init=[0.5, 0.5], max_iter=500)
    mixture.fit(column[spaced_sample(len(column), _MOST_CELLS)])
    return mixture.predict(column) == mixture.means_.argmax()


def _is_sparse(places: np.ndarray, positive: np.ndarray, rows: np.ndarray, choice: Choice) -> np.ndarray:
    """Whether each of these positive cells has few other positive ones within a thumbnail's width."""
    if not len(rows):
        return np.zeros(0, bool)
    neighbours = KDTree(places[positive]).query_ball_point(places[rows], choice.size, return_length=True) - 1
    if choice.max_neighbours is not None:
        return neighbours <= choice.max_neighbours
    crowding = np.log1p(neighbours)
    return ~_upper_class(crowding, np.percentile(crowding, [10, 90]))


def _in_turn(*lists: np.ndarray, most: int) -> list[int]:
    """The first of each list, then the second, up to `most` of each and with no repeats."""
    turns = chain.from_iterable(zip_longest(*(rows[:most].tolist() for rows in lists)))
    return [row for row in dict.fromkeys(turns) if row is not None]


def _take_apart(places: np.ndarray, wanted: np.ndarray, taken: np.ndarray, quota: int, size: int) -> None:
    """Marks the first `quota` wanted cells as taken, preferring those whose thumbnails overlap no other."""
    candidates = np.flatnonzero(wanted)[: 3 * quota]
    for apart in (size, 0):
        for row in candidates:
            if taken[wanted].sum() >= quota:
                return
            if (np.abs(places[taken] - places[row]).max(axis=1) >= apart).all():
                taken[row] = True
