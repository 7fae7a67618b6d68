import imagecodecs
import numpy as np
import pytest
import tifffile

from stainwise.errors import InputError
from stainwise.io.mask import open_mask
from stainwise.windows import Window


@pytest.mark.parametrize(
    ("dtype", "largest"),
    [("u1", 255), ("u2", 65535), ("i4", 70_000), ("u4", 4 * 10**9), ("u8", 2**62 + 1), ("f4", 70_000), ("f8", 10**12)],
)
def test_ids_are_never_narrowed(tmp_path, dtype, largest):
    tifffile.imwrite(tmp_path / "mask.tif", np.array([[0, 3], [largest, 0]], dtype))
    mask = open_mask(tmp_path / "mask.tif")
    ids = mask.read(0, Window.of(mask.shape))
    assert ids.tolist() == [[0, 3], [largest, 0]]
    assert ids.dtype == mask.dtype
    assert ids.dtype.kind in "iu"


@pytest.mark.parametrize(("dtype", "value"), [("i2", -1), ("f4", 1.5), ("f4", np.nan), ("f8", -2), ("u8", 2**63)])
def test_a_value_that_is_no_id_is_located(tmp_path, dtype, value):
    pixels = np.zeros((8, 9), dtype)
    pixels[5, 7] = value
    tifffile.imwrite(tmp_path / "mask.tif", pixels)
    with pytest.raises(InputError, match=rf"mask\.tif holds {value}.* at x=7, y=5"):
        open_mask(tmp_path / "mask.tif").read(0, Window(2, 3, 8, 9))


@pytest.mark.parametrize(
    ("axis", "layout"), [(0, {}), (2, {}), (2, {"compression": "zlib"}), (2, {"planarconfig": "contig"})]
)
def test_two_compartments_need_a_choice(tmp_path, planes, pixels_of, axis, layout):
    tifffile.imwrite(tmp_path / "mask.tif", np.stack(planes[:2], axis), **layout)
    for plane in (None, 0, 3):
        with pytest.raises(InputError, match=r"has 2 planes.*--mask-plane"):
            open_mask(tmp_path / "mask.tif", plane)
    np.testing.assert_array_equal(pixels_of(open_mask(tmp_path / "mask.tif", 2)), planes[1:2])


def test_axes_of_length_one_are_no_planes(tmp_path, planes, pixels_of):
    tifffile.imwrite(tmp_path / "mask.tif", planes[:1, :, :, None])
    np.testing.assert_array_equal(pixels_of(open_mask(tmp_path / "mask.tif")), planes[:1])


def test_pictures_of_masks_are_refused(tmp_path, text_file, planes):
    tifffile.imwrite(tmp_path / "mask.tif", planes[0] > 9)
    with pytest.raises(InputError, match="black and white"):
        open_mask(tmp_path / "mask.tif")
    with pytest.raises(InputError, match="cannot hold cell ids"):
        open_mask(text_file(imagecodecs.jpeg8_encode(planes[0].astype("u1")), "mask.jpg"))
