import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile

from stainwise.errors import InputError
from stainwise.io.lut import read_lut
from stainwise.io.markers import Marker
from stainwise.io.raster import ArrayRaster
from stainwise.predict.rescore import score_maps
from stainwise.predict.stage import predict_and_score
from stainwise.sample import Sample


@pytest.fixture(scope="module")
def planes(small_slide):
    return tifffile.imread(small_slide / "image.ome.tif", key=2), tifffile.imread(small_slide / "mask.tif")


def sample(pixels, labels):
    return Sample("s", ArrayRaster(pixels), ArrayRaster(labels, source="mask.tif"), [Marker("CD3", 0)])


def scored(pixels, labels, **options):
    return predict_and_score(sample(pixels, labels), read_lut(), **options)


@pytest.mark.parametrize("zoom", [0.5, 0.8, 1, 2.3])
def test_scores_do_not_depend_on_tiles_or_threads(planes, zoom):
    pixels, labels = (cv2.resize(p.astype(np.float32), None, fx=zoom, fy=zoom, interpolation=0) for p in planes)
    labels = labels.astype(np.int32)
    whole, tiled = scored(pixels, labels, tile=2048, threads=1), scored(pixels, labels, tile=256, threads=3)
    assert whole.scores.max() > 0.8
    np.testing.assert_array_equal(whole.scores, tiled.scores)
    np.testing.assert_array_equal(whole.means, tiled.means)


def test_stored_maps_give_the_same_scores(planes, tmp_path):
    maps = tmp_path / "maps.ome.tif"
    direct = scored(*planes, maps=maps, tile=256)
    np.testing.assert_array_equal(score_maps(sample(*planes), maps).scores, direct.scores)
    with tifffile.TiffFile(maps) as tiff:
        assert tiff.is_ome and tiff.pages[0].is_tiled and tiff.pages[0].compression != 1
        picture = tiff.asarray()
    medians = score_maps(sample(*planes), maps, statistic="median").scores[:, 0]
    assert medians[:50] * 255 == pytest.approx([np.median(picture[planes[1] == cell]) for cell in direct.ids[:50]])


def test_the_compartment_reaches_the_network(planes):
    image, mask = map(ArrayRaster, planes)
    markers = [Marker("CD3", 0), Marker("mine", 0, "membrane"), Marker("CD4", 0, "nucleus")]
    from_ontology, from_sheet, overridden = predict_and_score(Sample("s", image, mask, markers), read_lut()).scores.T
    np.testing.assert_array_equal(from_ontology, from_sheet)
    assert overridden.mean() < from_ontology.mean() - 0.01


@pytest.fixture(scope="module")
def table(planes):
    own = scored(*planes)
    return own, pd.DataFrame({"CellID": own.ids, "CD3": own.ids * 2.0, **own.obs, "Solidity": own.ids / 1e4})


def test_a_shuffled_and_filtered_table_joins_on_cell_id(planes, table, tmp_path):
    own, frame = table
    frame.iloc[5:].sample(frac=1, random_state=0).to_csv(tmp_path / "t.csv", index=False)
    joined = scored(*planes, table=tmp_path / "t.csv")
    np.testing.assert_array_equal(joined.ids, own.ids[5:])
    np.testing.assert_array_equal(joined.scores, own.scores[5:])
    np.testing.assert_array_equal(joined.means[:, 0], joined.ids * 2)
    np.testing.assert_allclose(joined.obs["Solidity"], joined.ids / 1e4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(CellID=t.CellID + 10**6), "that are not in mask.tif"),
        (lambda t: t.assign(X_centroid=t.X_centroid * 0.65, Y_centroid=t.Y_centroid * 0.65), "0.65 times .* microns"),
        (lambda t: t.assign(CellID=t.CellID.to_numpy()[::-1]), "measured on this mask"),
    ],
)
def test_a_table_of_another_mask_is_refused(planes, table, tmp_path, change, message):
    change(table[1]).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=rf"t\.csv .*{message}"):
        scored(*planes, table=tmp_path / "t.csv")


def test_a_mask_of_another_size_is_refused(planes):
    with pytest.raises(InputError, match=r"mask\.tif is 610 x 419 pixels"):
        sample(planes[0], planes[1][1:])
