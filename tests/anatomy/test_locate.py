import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from stainwise.anatomy.locate import containing, signed_distances


@given(st.integers(0, 10_000))
def test_holders_and_distances_agree_with_shapely(seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(shapely.points(rng.uniform(0, 200, (6, 2))), rng.uniform(5, 70, 6), quad_segs=3)
    shapes = np.array([*discs[:3], discs[3].difference(discs[3].buffer(-4)), discs[4].union(discs[5])], object)
    points = rng.uniform(-100, 300, (300, 2))
    holder = containing(points, shapes)

    cells = shapely.points(points)[:, None]
    areas = np.where(shapely.intersects(cells, shapes), shapely.area(shapes), np.inf)
    assert (holder == np.where(np.isfinite(areas).any(axis=1), areas.argmin(axis=1), -1)).all()
    borders = shapely.distance(cells, shapely.boundary(shapes))
    true = np.where(holder >= 0, -borders[np.arange(len(points)), holder], borders.min(axis=1))
    error = np.abs(signed_distances(points, shapes, holder) - true)
    assert error.max() <= 2 and np.quantile(error, 0.95) < 0.2 and np.median(error) < 0.01


def test_a_point_on_a_shared_border_is_in_one_shape():
    shapes = np.array([shapely.box(0, 0, 10, 10), shapely.box(10, 0, 30, 10)])
    assert containing(np.array([[10.0, 5.0], [30.0, 10.0]]), shapes).tolist() == [0, 1]
