import json

import pytest
import shapely

from stainwise.errors import InputError
from stainwise.io.polygons import (
    Outlines,
    Region,
    connected,
    read_outlines,
    read_regions,
    write_geojson,
    write_regions_json,
)

SQUARE = [[0, 0], [10, 0], [10, 10], [0, 10]]


def saved(tmp_path, content):
    (tmp_path / "a.json").write_text(json.dumps(content))
    return tmp_path / "a.json"


def feature(properties, kind="Polygon", coordinates=(SQUARE,)):
    return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}


def test_geojson_keeps_holes_parts_and_labels(tmp_path):
    shape = (shapely.box(0.5, 0.25, 30, 30) - shapely.box(5, 5, 9, 9)) | shapely.box(40, 0, 50, 9)
    write_geojson(tmp_path / "a.geojson", [Region('=Tumör "x"', shape, {"probability": 0.5})])
    (region,) = read_regions(tmp_path / "a.geojson")
    assert region.label == '=Tumör "x"'
    assert region.shape.equals(shape)
    assert len(connected([region])) == 2
    properties = json.loads((tmp_path / "a.geojson").read_text())["features"][0]["properties"]
    assert (properties["objectType"], properties["measurements"]) == ("annotation", {"probability": 0.5})


def test_the_forms_that_qupath_exports(tmp_path):
    features = [
        feature({"classification": {"name": "Tumor", "colorRGB": -3670016}, "name": "first"}),
        feature({"classification": {"names": ["Tumor", "Positive"]}}),
        feature({"name": " named  only "}),
        feature(None),
        feature({}, "Point", [1, 2]),
    ]
    expected = ["Tumor", "Tumor: Positive", "named only", "unclassified"]
    for content in (features, {"type": "FeatureCollection", "features": features}):
        assert [region.label for region in read_regions(saved(tmp_path, content))] == expected
    assert read_regions(saved(tmp_path, features[0]))[0].shape.area == 100


def test_regions_json_by_image(tmp_path):
    outlines = {"a.tif": Outlines([Region("x", shapely.Polygon(SQUARE))], full=False), "b.tif": Outlines([])}
    write_regions_json(tmp_path / "regions.json", outlines)
    assert read_outlines(tmp_path / "regions.json") == outlines
    assert read_regions(tmp_path / "regions.json", "A.jpg") == outlines["a.tif"].regions
    for image in (None, "c.tif"):
        with pytest.raises(InputError, match=r"it lists a\.tif, b\.tif"):
            read_regions(tmp_path / "regions.json", image)


def test_a_crossed_outline_keeps_both_loops(tmp_path):
    path = saved(tmp_path, {"a": {"regions": {"x": [[[0, 0], [10, 10], [10, 0], [0, 10]]]}}})
    assert read_regions(path)[0].shape.area == 50


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (3, "neither GeoJSON"),
        ({"a": {"polygons": []}}, 'needs "regions"'),
        ({"a": {"full": "partly", "regions": {}}}, "write true"),
        ({"a": {"regions": {"x": SQUARE}}}, "polygon 1 of 'x'"),
        ({"a": {"regions": {"x": [[[0, 0], [1, None], [2, 2]]]}}}, "finite"),
        ({"type": "FeatureCollection"}, "features"),
        ([feature({}, "Circle")], "feature 1"),
    ],
)
def test_bad_outlines(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"a\.json.*{cause}"):
        read_regions(saved(tmp_path, content))
