import json
import shutil

import pytest

from stainwise.errors import InputError
from stainwise.evaluate.regions import score_regions
from stainwise.io.polygons import read_regions, write_geojson
from stainwise.io.region_model import read_region_model
from stainwise.regions.stage import find_regions
from stainwise.regions.train import train_regions


@pytest.fixture
def folder(fields, tmp_path):
    return shutil.copytree(fields, tmp_path / "images")


def test_training_from_geojson_finds_structures_in_another_field(stainwise, fields, folder, tmp_path):
    pytest.importorskip("keras")
    (folder / "regions.json").unlink()
    write_geojson(folder / "field_1_regions.geojson", read_regions(fields / "regions.json", "field_1.png"))
    model = tmp_path / "model.zip"
    options = "--steps", 100, "--threads", 1, "--term", "blood vessel=pulmonary vein"
    stainwise("regions", "train", "--images", folder, "--out", model, *options)
    assert read_region_model(model).terms[:2] == ["pulmonary vein", "bronchiole"]
    found = find_regions(fields / "field_2.png", fields / "metadata.json", tmp_path, model=model, threads=1)
    assert score_regions([(found, read_regions(fields / "regions.json", "field_2.png"))]).overall.f1 > 0.6


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"full": True, "regions": {}}, "0 labels"),
        ({"full": False, "regions": {"a": [[[0, 0], [50, 0], [50, 50]]]}}, "nothing shows the background"),
        ({"regions": {"Background": [[[0, 0], [50, 0], [50, 50]]]}}, "whatever is not outlined"),
        ({"regions": {"a": [[[900, 0], [950, 0], [950, 50]]]}}, "512 x 512 pixels, but"),
        ({"regions": {"a": [[[0.1, 0.1], [0.3, 0.1], [0.3, 0.3]]]}}, "full-resolution pixels"),
    ],
)
def test_unusable_outlines_are_refused(folder, tmp_path, entry, cause):
    (folder / "regions.json").write_text(json.dumps({"field_1.png": entry}))
    with pytest.raises(InputError, match=cause):
        train_regions(folder, tmp_path / "model.zip")


def test_outlines_must_belong_to_one_image(folder, tmp_path):
    write_geojson(folder / "field_1.geojson", [])
    with pytest.raises(InputError, match="outlined twice"):
        train_regions(folder, tmp_path / "model.zip")
    for image in folder.glob("*.png"):
        image.unlink()
    with pytest.raises(InputError, match="no image for the outlines of field_1"):
        train_regions(folder, tmp_path / "model.zip")
