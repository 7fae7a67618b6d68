from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from stainwise.cellnet.inputs import CONTEXT
from stainwise.errors import InputError
from stainwise.io.labels import read_labels
from stainwise.io.thumbnails import find_thumbnails, read_thumbnail

FIXTURES = Path(__file__).parents[1] / "fixtures"
V1 = FIXTURES / "thumbnails-v1" / "CD3" / "TruePos" / "CD3_s_6.tif"


def test_version_1_opens_whole_and_matches_its_labels():
    thumbnails = map(read_thumbnail, find_thumbnails([FIXTURES / "thumbnails-v1"])["CD3"])
    found = sorted([each.cell.sample, "CD3", each.cell.cell_id, each.positive] for each in thumbnails)
    assert found == read_labels(FIXTURES / "labels-v1.csv").to_numpy().tolist()
    thumbnail = read_thumbnail(V1)
    cell = thumbnail.cell
    assert (cell.x, cell.y, cell.median_area, cell.score, cell.guess) == (17.5, 17.5, 144, None, None)
    assert len(cell.context) == CONTEXT
    np.testing.assert_array_equal(thumbnail.picture == 255, cell.mask == 1)
    assert cell.stretched[cell.grid_mask == 1].mean() > 0.8


@pytest.fixture(scope="module")
def spoilt(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("CD3") / "TruePos").mkdir()
    return folder / "spoilt.tif"


@given(st.integers(0, V1.stat().st_size - 20))
def test_a_truncated_file_is_bad_input(spoilt, length):
    spoilt.write_bytes(V1.read_bytes()[:length])
    with pytest.raises(InputError, match=r"spoilt\.tif"):
        read_thumbnail(spoilt)


def test_newer_resaved_and_oversized_files_name_their_cause(spoilt):
    spoilt.write_bytes(V1.read_bytes().replace(b'thumbnail": 1', b'thumbnail": 2'))
    with pytest.raises(InputError, match="upgrade stainwise"):
        read_thumbnail(spoilt)
    tifffile.imwrite(spoilt, np.zeros((32, 32), np.uint8), description=tifffile.tiffcomment(V1), metadata=None)
    with pytest.raises(InputError, match="mask is gone"):
        read_thumbnail(spoilt)
    tifffile.imwrite(spoilt, np.zeros((600, 600), np.uint8))
    with pytest.raises(InputError, match="32 to 256 pixels"):
        read_thumbnail(spoilt)
