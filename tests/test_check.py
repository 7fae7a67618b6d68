import re
from dataclasses import replace

import pytest

from stainwise.check import Inputs, check_sample
from stainwise.errors import InputError
from stainwise.io.binary import TruncatedFileError

FAR_AWAY = (
    '[{"type": "Feature", "properties": {}, "geometry": '
    '{"type": "Polygon", "coordinates": [[[9000, 9000], [9100, 9000], [9100, 9100], [9000, 9000]]]}}]'
)


@pytest.fixture
def good(small_slide):
    files = (small_slide / name for name in ("image.ome.tif", "mask.tif", "markers.csv"))
    return Inputs(*files, phenotypes=small_slide / "phenotypes.csv")


def test_a_good_sample_is_described(good):
    assert re.fullmatch(r"a: 610 x 420 pixels, 11 markers, [\d,]+ cells", check_sample(good, "a"))


@pytest.mark.parametrize(
    ("field", "text", "message"),
    [
        ("mask", "not a picture", "is not a TIFF"),
        ("markers", "marker_name\nA\nB\n", "lists 2 markers"),
        ("table", "CellID,DNA\n1,5\n", "has no column for"),
        ("phenotypes", ",,CD999\nall,T,pos\n", "CD999"),
        ("gates", "marker,gates\nCD999,5\n", "CD999"),
        ("labels", "marker,CellID,positive\nCD45,999999,1\n", "cell 999999"),
        ("model", "not a zip", "model"),
        ("metadata", '{"probes": ["SOX9"]}', "names SOX9"),
        ("regions", FAR_AWAY, "x=9000"),
        ("lut", "[", "not a look-up table"),
    ],
)
def test_what_a_later_stage_would_refuse_is_found(good, tmp_path, field, text, message):
    (tmp_path / "bad").write_text(text)
    with pytest.raises(InputError, match=message):
        check_sample(replace(good, **{field: tmp_path / "bad"}))


def test_a_truncated_image_gets_the_exit_code_that_is_retried(good, tmp_path):
    whole = good.image.read_bytes()
    (tmp_path / "cut.tif").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(TruncatedFileError):
        check_sample(replace(good, image=tmp_path / "cut.tif"))


def test_a_sample_needs_a_mask_or_metadata(good):
    with pytest.raises(InputError, match="has no mask"):
        check_sample(Inputs(good.image))
