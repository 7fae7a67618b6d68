import json
from dataclasses import replace
from itertools import combinations

import cv2
import imagecodecs
import numpy as np
import pandas as pd
import pytest
import shapely
import tifffile

from stainwise.errors import InputError
from stainwise.evaluate.regions import count_matches, score_regions
from stainwise.io.metadata import write_metadata
from stainwise.io.png import write_png
from stainwise.io.polygons import Region, read_regions, write_geojson
from stainwise.io.region_model import read_region_model, write_region_model
from stainwise.regions.stage import find_cells, find_regions
from stainwise.simulate.structures import METADATA, structure_field

BUD, TUBULE = "distal acinar tubule bud", "proximal acinar tubule"


@pytest.fixture
def truth(fields):
    return read_regions(fields / "regions.json", "field_1.png")


@pytest.fixture
def find(fields, model, tmp_path):
    def run(image=fields / "field_1.png", facts=None, **options):
        write_metadata(tmp_path / "metadata.json", replace(METADATA, **(facts or {})))
        return find_regions(
            image, tmp_path / "metadata.json", tmp_path / "out", **{"model": model, "threads": 1, **options}
        )

    return run


def f1(found, truth):
    return score_regions([(found, truth)]).overall.f1


def labels(regions):
    return {region.label for region in regions}


def apart(regions):
    return not any(a.shape.intersects(b.shape) for a, b in combinations(regions, 2))


def test_the_command_names_structures_and_its_files_agree(stainwise, fields, model, truth, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    inputs = "--image", fields / "field_1.png", "--metadata", fields / "metadata.json", "--model", model
    done = stainwise("regions", "find", *inputs, "--sample", "s", "--cells", "--out", tmp_path)
    assert "onnxruntime" in done.stderr
    assert not any(f" {heavy}\n" in done.stderr for heavy in ("tensorflow", "xgboost", "sklearn", "rdflib"))

    found, table = read_regions(tmp_path / "s_regions.geojson"), pd.read_csv(tmp_path / "s_regions.csv")
    assert f1(found, truth) > 0.9
    assert apart(found)
    assert list(table["label"]) == list(table["term"]) == [region.label for region in found]
    assert np.allclose(table.filter(regex="^p_").sum(axis=1), 1, atol=1e-3)
    assert all(row[f"p_{row['label']}"] == row["probability"] for _, row in table.iterrows())
    image = tifffile.imread(tmp_path / "s_regions.ome.tif")
    assert list(image[table["Y_centroid"].astype(int), table["X_centroid"].astype(int)]) == list(table["region_id"])
    assert np.allclose(np.bincount(image.ravel())[1:], table["Area"], rtol=0.12)
    assert imagecodecs.png_decode((tmp_path / "s_regions.png").read_bytes()).ndim == 3
    assert set(pd.read_csv(tmp_path / "s_region_cells.csv")["region_id"]) <= set(table["region_id"])


def test_the_age_rules_structures_out_without_renaming_them(find):
    young, old = find(), find(facts={"age": "P14"})
    assert labels(young) - labels(old) == {BUD, TUBULE}
    assert len(old) == sum(region.label not in (BUD, TUBULE) for region in young) > 0


def test_the_panel_rules_structures_out(find):
    found = find(facts={"probes": ("SOX9", "SFTPC", "vimentin")})
    assert labels(found) == {BUD, TUBULE}


def test_a_missing_probe_is_not_taken_for_a_negative_one(find):
    assert TUBULE not in labels(find(facts={"probes": ("HOPX", "SFTPC", "ACTA2")}))


def test_a_model_for_another_panel_is_refused(find):
    with pytest.raises(InputError, match=r"needs nuclei and SOX9.*train a model"):
        find(facts={"probes": ("CD3", "CD20", "CD68")})


def test_a_label_unknown_to_the_ontology_is_kept_until_it_is_mapped(find, model, tmp_path):
    learnt = read_region_model(model)
    renamed = ["tip" if label == BUD else label for label in learnt.labels]
    terms = [None if term == BUD else term for term in learnt.terms]
    write_region_model(tmp_path / "m.zip", replace(learnt, labels=renamed, terms=terms))
    assert "tip" in labels(find(facts={"age": "P14"}, model=tmp_path / "m.zip"))
    assert "tip" not in labels(find(facts={"age": "P14"}, model=tmp_path / "m.zip", terms={"tip": BUD}))
    with pytest.raises(InputError, match="did you mean bronchiole"):
        find(model=tmp_path / "m.zip", terms={"tip": "bronchiol"})


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_named_channels_in_any_order_and_spelling(find, tmp_path, dtype):
    planes, truth = structure_field(5, 512)
    stack = (planes[[3, 0, 2, 2, 1]].astype(float) * 37 + 400).astype(dtype)
    if dtype == np.float32:
        stack[:, 5, 5] = np.nan
    names = ["aSMA", "Hoechst 1", "unused", "Pro SP-C", "Sox9"]
    tifffile.imwrite(tmp_path / "a.ome.tif", stack, metadata={"axes": "CYX", "Channel": {"Name": names}})
    assert f1(find(tmp_path / "a.ome.tif", {"probes": (), "colors": ()}), truth) > 0.85
    with pytest.raises(InputError, match="HOPX, which is no channel"):
        find(tmp_path / "a.ome.tif", {"probes": ("HOPX",), "colors": ()})


def test_unnamed_channels_are_not_taken_for_rgb(find, fields, truth, tmp_path):
    rgb = cv2.imread(str(fields / "field_1.png"))[..., ::-1].astype(np.uint16) * 16
    tifffile.imwrite(tmp_path / "rgb.tif", rgb, photometric="rgb")
    assert f1(find(tmp_path / "rgb.tif"), truth) > 0.9
    planes, truth = structure_field(5, 512)
    tifffile.imwrite(tmp_path / "pages.tif", planes[:3].astype(np.uint16), photometric="minisblack")
    with pytest.raises(InputError, match="name them with --markers"):
        find(tmp_path / "pages.tif")
    (tmp_path / "markers.csv").write_text("marker_name\nDAPI\nSOX9\nSFTPC\n")
    found = find(tmp_path / "pages.tif", {"probes": (), "colors": ()}, markers=tmp_path / "markers.csv")
    assert f1(found, [region for region in truth if region.label in (BUD, TUBULE)]) > 0.85


def test_probes_may_change_colour(find, fields, truth, tmp_path):
    write_png(tmp_path / "swapped.png", cv2.imread(str(fields / "field_1.png"))[..., [1, 2, 0]])
    assert f1(find(tmp_path / "swapped.png", {"colors": ("red", "green", "white")}), truth) == f1(find(), truth)


@pytest.mark.parametrize("zoom", [0.75, 2.5])
def test_another_magnification(find, fields, truth, tmp_path, zoom):
    write_png(
        tmp_path / "zoom.png", cv2.resize(cv2.imread(str(fields / "field_1.png"))[..., ::-1], None, fx=zoom, fy=zoom)
    )
    scaled = [Region(each.label, shapely.transform(each.shape, lambda points: points * zoom)) for each in truth]
    assert f1(find(tmp_path / "zoom.png", {"magnification": 10 * zoom}), scaled) > 0.9


@pytest.mark.parametrize(("shape", "level"), [((1, 1), 9), ((3, 700), 0), ((300, 200), 0), ((300, 200), 255)])
@pytest.mark.parametrize("options", [{}, {"model": None}])
def test_a_blank_image_gives_empty_results(find, tmp_path, shape, level, options):
    write_png(tmp_path / "blank.png", np.full((*shape, 3), level, np.uint8))
    assert find(tmp_path / "blank.png", cells=True, **options) == []
    assert read_regions(tmp_path / "out" / "blank_regions.geojson") == []
    assert pd.read_csv(tmp_path / "out" / "blank_regions.csv").empty


def test_without_a_model_candidates_carry_what_the_ontology_allows(find, fields, truth):
    found = find(model=None, reference=fields / "field_2.png")
    buds = [region.shape for region in truth if region.label == BUD]
    assert count_matches([each.shape for each in found if each.notes["suggested"] == BUD], buds) >= 0.7 * len(buds)
    assert apart(found)
    assert all("bronchiole" in each.notes["allowed"] and "alveolus" not in each.notes["allowed"] for each in found)
    assert not any(BUD in each.notes["allowed"] for each in find(facts={"age": "P14"}, model=None))


def test_stages_can_be_set(find, truth, tmp_path):
    (tmp_path / "s.json").write_text(
        json.dumps({"stages": [{"type": "color", "colors": ["white", "gray"], "blur": 0}]})
    )
    found = find(model=None, settings=tmp_path / "s.json")
    assert {each.notes["source"] for each in found} == {"color"}
    assert not count_matches([each.shape for each in found], [each.shape for each in truth if each.label == BUD])
    (tmp_path / "s.json").write_text(json.dumps({"stages": [{"type": "color", "colors": ["pink"]}]}))
    with pytest.raises(InputError, match=r"s\.json.*colors from red"):
        find(model=None, settings=tmp_path / "s.json")


def test_an_input_is_never_overwritten(find, fields, tmp_path):
    image = tmp_path / "out" / "a_regions.png"
    write_png(image, np.zeros((8, 8, 3), np.uint8))
    with pytest.raises(InputError, match="would replace it"):
        find(image, sample="a")


def test_cells_in_given_outlines(stainwise, fields, truth, tmp_path):
    inputs = "--image", fields / "field_1.png", "--metadata", fields / "metadata.json"
    stainwise("regions", "cells", *inputs, "--regions", fields / "regions.json", "--out", tmp_path)
    table = pd.read_csv(tmp_path / "field_1_region_cells.csv").fillna("")
    cells = read_regions(tmp_path / "field_1_region_cells.geojson")
    assert all(
        truth[n - 1].shape.contains(cell.shape.centroid) for n, cell in zip(table["region_id"], cells, strict=True)
    )
    positive = table["positive"].str.contains("SOX9")
    assert set(table["region"][positive]) == {BUD}
    assert set(table["label"][positive]) <= {"distal acinar tubule epithelial cell", "immature type II pneumocyte"}
    assert 5 < positive.sum() / sum(region.label == BUD for region in truth) < 10


def test_outlines_of_another_image_are_refused(fields, tmp_path):
    write_geojson(tmp_path / "far.geojson", [Region(BUD, shapely.box(900, 900, 950, 950))])
    with pytest.raises(InputError, match="lies outside"):
        find_cells(fields / "field_1.png", fields / "metadata.json", tmp_path / "far.geojson", tmp_path)
