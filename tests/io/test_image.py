import imagecodecs
import numpy as np
import pytest
import tifffile

from stainwise.errors import InputError
from stainwise.io.binary import TruncatedFileError
from stainwise.io.image import open_image


def test_a_folder_of_channels_in_natural_order_and_a_common_type(tmp_path, planes, pixels_of):
    tifffile.imwrite(tmp_path / "CD20.tiff", planes[1] / np.float32(2))
    tifffile.imwrite(tmp_path / "cd3.ome.tif", planes[0])
    for clutter in ("._CD20.tiff", "notes.txt"):
        (tmp_path / clutter).write_text("x")
    image = open_image(tmp_path)
    assert (image.names, image.dtype) == (["cd3", "CD20"], np.float32)
    np.testing.assert_array_equal(pixels_of(image), [planes[0], planes[1] / 2])


def test_faulty_folders(tmp_path, planes):
    with pytest.raises(InputError, match="no TIFF files"):
        open_image(tmp_path)
    tifffile.imwrite(tmp_path / "a.tif", planes[0])
    for pixels, cause in ((planes[0, 1:], r"b\.tif \(channel 2\) is 90 x 149"), (planes, r"b\.tif has 5 channels")):
        tifffile.imwrite(tmp_path / "b.tif", pixels)
        with pytest.raises(InputError, match=cause):
            open_image(tmp_path)


@pytest.mark.parametrize(("samples", "channels"), [(1, 1), (2, 1), (3, 3), (4, 3)])
def test_png_keeps_16_bits_and_drops_transparency(text_file, planes, pixels_of, samples, channels):
    content = imagecodecs.png_encode(np.dstack(planes[:samples]))
    np.testing.assert_array_equal(pixels_of(open_image(text_file(content, "a.png"))), planes[:channels], strict=True)


def test_jpeg_keeps_the_order_red_green_blue(text_file, pixels_of):
    content = imagecodecs.jpeg8_encode(np.full((20, 30, 3), (200, 100, 10), np.uint8))
    pixels = pixels_of(open_image(text_file(content, "a.jpg")))
    assert pixels.shape == (3, 20, 30)
    np.testing.assert_allclose(pixels.mean(axis=(1, 2)), (200, 100, 10), atol=3)


@pytest.mark.parametrize("encode", [imagecodecs.png_encode, imagecodecs.jpeg8_encode])
def test_a_cut_picture_is_truncated(text_file, planes, encode):
    with pytest.raises(TruncatedFileError):
        open_image(text_file(encode(planes[0].astype("u1"))[:-500], "cut"))


def test_what_is_not_an_image(tmp_path, text_file):
    with pytest.raises(InputError, match=r"a\.tif is not a TIFF"):
        open_image(text_file("marker_name\n", "a.tif"))
    with pytest.raises(InputError, match=r"gone\.tif cannot be read"):
        open_image(tmp_path / "gone.tif")
