import json

import numpy as np
import pytest
import zarr

from stainwise.errors import InputError
from stainwise.io.image import open_image
from stainwise.io.mask import open_mask


def write_multiscales(folder, pixels, axes, version=2, names=(), **layout):
    metadata = {
        "multiscales": [{"axes": [{"name": axis} for axis in axes], "datasets": [{"path": "s0"}]}],
        "omero": {"channels": [{"label": name} for name in names]},
    }
    group = zarr.open_group(folder, mode="w", zarr_format=version)
    group.attrs.update(metadata if version == 2 else {"ome": metadata})
    group.create_array("s0", shape=pixels.shape, dtype=pixels.dtype, **layout)[...] = pixels
    return folder


@pytest.mark.parametrize(
    ("version", "layout"),
    [(2, {"chunks": (1, 1, 1, 600, 50)}), (3, {"chunks": (1, 2, 1, 300, 50), "shards": (1, 2, 1, 600, 100)})],
)
def test_both_versions(tmp_path, planes, pixels_of, version, layout):
    planes = np.tile(planes, (1, 5, 1))
    image = open_image(write_multiscales(tmp_path, planes[None, :, None], "tczyx", version, list("abcde"), **layout))
    assert image.names == list("abcde")
    np.testing.assert_array_equal(pixels_of(image), planes, strict=True)


def test_axes_in_any_order(tmp_path, planes, pixels_of):
    np.testing.assert_array_equal(pixels_of(open_image(write_multiscales(tmp_path, planes.T, "xyc"))), planes)


@pytest.mark.parametrize("inside", ["0", "images/slide"])
def test_stores_that_wrap_one_image(tmp_path, planes, pixels_of, inside):
    zarr.open_group(tmp_path, mode="w", zarr_format=2)
    write_multiscales(tmp_path / inside, planes, "cyx")
    np.testing.assert_array_equal(pixels_of(open_image(tmp_path)), planes)


def test_labels_are_found_and_a_choice_is_asked_for(tmp_path, planes, pixels_of):
    write_multiscales(tmp_path, planes, "cyx")
    write_multiscales(tmp_path / "labels" / "cells", planes[3], "yx")
    np.testing.assert_array_equal(pixels_of(open_mask(tmp_path))[0], planes[3])
    nuclei = write_multiscales(tmp_path / "labels" / "nuclei", planes[4], "yx")
    with pytest.raises(InputError, match=r"2 label images; give one of .*cells, .*nuclei"):
        open_mask(tmp_path)
    np.testing.assert_array_equal(pixels_of(open_mask(nuclei))[0], planes[4])


def test_faulty_stores(tmp_path, planes, pixels_of):
    with pytest.raises(InputError, match="5 Z planes"):
        open_image(write_multiscales(tmp_path, planes, "zyx"))
    write_multiscales(tmp_path, planes[0], "yx", chunks=(150, 90))
    (tmp_path / "s0" / "0.0").write_bytes(b"damaged")
    with pytest.raises(InputError, match="damaged pixel data"):
        pixels_of(open_image(tmp_path))
    header = tmp_path / "s0" / ".zarray"
    sound = json.loads(header.read_text())
    for codecs in ({"compressor": {"id": "pickle"}}, {"filters": [{"id": "pickle"}]}):  # unpickling can run code
        header.write_text(json.dumps(sound | codecs))
        with pytest.raises(InputError, match="not a readable OME-Zarr"):
            open_image(tmp_path)
    header.write_text("{")
    with pytest.raises(InputError, match="not a readable OME-Zarr"):
        open_image(tmp_path)


def test_a_real_spatialdata_store(shared_data, pixels_of):
    store = shared_data / "formats" / "ds_spatialdata_multiscale.zarr"
    np.testing.assert_array_equal(
        pixels_of(open_image(store)), zarr.open_array(store / "images/raw_image/0", mode="r")[:]
    )
    labels = zarr.open_array(store / "labels/segmentation_mask/0", mode="r")[:]
    np.testing.assert_array_equal(pixels_of(open_mask(store))[0], labels)
