import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from stainwise.labels import CellPixels, cell_borders

planes = arrays(
    np.int64, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.sampled_from([0, 1, 7, 5 * 10**9])
)


@given(planes)
def test_grouping_agrees_with_plain_numpy(labels):
    values = np.arange(1, labels.size + 1).reshape(labels.shape)
    cells = CellPixels(labels)
    assert cells.ids.tolist() == sorted(set(labels.ravel().tolist()) - {0})
    assert cells.sums(cells.gather(values)).tolist() == [values[labels == cell].sum() for cell in cells.ids]
    assert (cells.scatter(cells.gather(values)) == values * (labels > 0)).all()
    assert (labels[cells.coordinates()] == np.repeat(cells.ids, cells.areas)).all()
    assert cells.coordinate_sums().T.tolist() == [np.argwhere(labels == i).sum(axis=0).tolist() for i in cells.ids]
    if len(places := np.argwhere(labels)):
        assert cells.occupied() == (*places.min(axis=0), *places.max(axis=0) + 1)


def test_both_of_two_touching_cells_have_a_border():
    labels = np.array([[0, 1, 1, 1, 2, 2, 2]] * 3)
    assert cell_borders(labels)[1].tolist() == [False, True, False, True, True, False, False]
