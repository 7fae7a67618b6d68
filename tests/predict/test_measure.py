import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stainwise.errors import InputError
from stainwise.io.raster import ArrayRaster
from stainwise.predict import sweep
from stainwise.predict.census import take_census
from stainwise.predict.measure import MappedChannel, measure_cells


def measured(pixels, labels, maps, tile, threads=1):
    mask = ArrayRaster(labels)
    census = take_census(mask)
    channels = [
        MappedChannel(index, lambda here: here.cells.gather(maps[here.window.slices]), statistic)
        for index, statistic in enumerate(["mean", "median"])
    ]
    return census, *measure_cells(ArrayRaster(pixels), mask, census, channels, tile=tile, threads=threads)


@given(seed=st.integers(0, 99), tile=st.integers(2, 20), threads=st.integers(1, 3))
def test_cells_in_any_number_of_tiles_agree_with_plain_numpy(seed, tile, threads):
    rng = np.random.default_rng(seed)
    labels = rng.choice([0, 2, 3, 9, 11, 4 * 10**9], (6, 5)).repeat(3, 0).repeat(3, 1)[1:]
    pixels, maps = rng.integers(0, 60000, (2, 17, 15), np.uint16), rng.integers(0, 256, (17, 15), np.uint8)
    census, means, scores = measured(pixels, labels, maps, tile, threads)
    for row, cell in enumerate(census.ids):
        inside = labels == cell
        assert (census.y[row], census.x[row]) == pytest.approx(np.argwhere(inside).mean(axis=0))
        assert means[row] == pytest.approx(pixels[:, inside].mean(axis=1))
        assert scores[row] * 255 == pytest.approx([maps[inside].mean(), np.median(maps[inside])])


def test_channels_in_several_groups_and_panels(monkeypatch):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 30, (8, 8)).repeat(4, 0).repeat(4, 1)
    arrays = rng.integers(0, 999, (2, 32, 32), np.uint16), labels, rng.integers(0, 256, (32, 32), np.uint8)
    _, *at_once = measured(*arrays, tile=32)
    monkeypatch.setattr(sweep, "_BAND_BYTES", 1)
    monkeypatch.setattr(sweep, "_PANEL", 12)
    _, *in_parts = measured(*arrays, tile=6)
    assert np.array_equal(at_once, in_parts)


def test_missing_pixels_are_left_out_of_a_mean():
    pixels = np.array([[[1, np.nan, 3, np.nan]]] * 2)
    _, means, _ = measured(pixels, np.array([[1, 1, 1, 2]]), np.zeros((1, 4), np.uint8), tile=2)
    np.testing.assert_array_equal(means[:, 0], [2, np.nan])


def test_a_black_and_white_mask_is_refused():
    dots = np.zeros((40, 40), np.uint8)
    dots[::8, ::8] = 255
    with pytest.raises(InputError, match=r"dots\.tif does not look like a cell mask"):
        take_census(ArrayRaster(dots, source="dots.tif"))
