import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stainwise.windows import Window, tile_windows


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 50))
def test_tiles_cover_every_pixel_once(height, width, size):
    visits = np.zeros((height, width), int)
    for window in tile_windows(visits.shape, size):
        assert visits[window.slices].shape == window.shape
        visits[window.slices] += 1
    assert (visits == 1).all()


@given(st.integers(-50, 50), st.integers(1, 50), st.integers(1, 16))
def test_aligning_grows_a_window_by_less_than_a_unit(start, length, unit):
    aligned = Window(start, start, start + length, start + length).aligned(unit)
    assert all(edge % unit == 0 for edge in aligned)
    assert 0 <= start - aligned.top < unit
    assert 0 <= aligned.right - start - length < unit
