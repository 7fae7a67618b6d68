import json

import numpy as np
import pytest
import shapely
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stainwise.errors import InputError
from stainwise.handoff.corrections import corrected_labels
from stainwise.handoff.outlines import trace_cells
from stainwise.handoff.stage import export_file, import_file, workflow_of
from stainwise.io.labels import read_labels
from stainwise.io.lut import read_lut
from stainwise.io.raster import ArrayRaster
from stainwise.io.results import read_results, write_h5ad
from stainwise.phenotype.stage import phenotype_cells
from stainwise.run import Extras, run_sample
from stainwise.sample import open_sample
from stainwise.windows import Window


def from_qupath(path, *objects):
    """Cells as QuPath exports them: name, then class now."""

    def feature(name, now):
        parts = now.split(": ")
        named = {"names": parts} if len(parts) > 1 else {"name": now}
        properties = {"objectType": "cell", "name": name} | ({"classification": named} if now else {})
        return {"type": "Feature", "geometry": {}, "properties": properties}

    path.write_text(json.dumps([feature(*each) for each in objects]))
    return path


def labels_for(cells, path, **options):
    found = corrected_labels(cells, path, workflow_of(cells, None, read_lut()), **options)
    return {(cell, marker): positive for _, marker, cell, positive in found.itertuples(index=False)}


@given(arrays(np.uint8, (7, 9), elements=st.integers(0, 2)))
def test_an_outline_covers_exactly_its_cells_pixels(labels):
    ids = np.setdiff1d(labels, [0])
    outlines = trace_cells(ArrayRaster(labels), Window.of(labels.shape), ids)
    y, x = np.indices(labels.shape) + 0.5
    for cell in ids:
        shape = shapely.from_geojson(outlines[cell])
        assert shape.is_valid and shape.area == (labels == cell).sum()
        assert (shapely.contains_xy(shape, x, y) == (labels == cell)).all()


def test_a_cell_far_wider_than_the_halo_is_whole():
    labels = np.zeros((40, 900), np.uint64)
    labels[10:12, 5:880] = 2**40
    (outline,) = trace_cells(ArrayRaster(labels), Window(0, 400, 40, 500), np.array([2**40])).values()
    assert shapely.from_geojson(outline).equals(shapely.box(5, 10, 880, 12))


def test_classes_corrected_in_qupath_become_labels_that_give_those_types(
    stainwise, small_slide, small_results, tmp_path
):
    h5ad, mask = small_results / "small.h5ad", small_slide / "mask.tif"
    stainwise("export", "--cells", h5ad, "--mask", mask, "--out", tmp_path)
    cells, features = read_results(h5ad), json.loads((tmp_path / "small_cells.geojson").read_text())["features"]
    assert len(features) == cells.n_obs
    for feature, (_, cell) in zip(features, cells.obs.iterrows(), strict=True):
        shape, properties = shapely.geometry.shape(feature["geometry"]), feature["properties"]
        assert shape.area == cell["Area"] and shape.centroid.x == pytest.approx(cell["X_centroid"] + 0.5, abs=0.01)
        assert properties["objectType"] == "cell" and properties["classification"]["name"] == cell["phenotype"]
    assert features[5]["properties"]["measurements"]["CD3"] == pytest.approx(cells[5, "CD3"].X[0, 0], abs=1e-4)

    wanted = {}
    for row, name in enumerate(["B cell", "T cell", "CD8 T cell", "epithelial cell", "immune cell", "Unknown"] * 5):
        if (named := features[29 * row]["properties"]["classification"])["name"] != name:
            named["name"] = wanted[29 * row] = name
    (tmp_path / "corrected.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    labels = tmp_path / "labels.csv"
    stainwise("import-classes", "--cells", h5ad, "--objects", tmp_path / "corrected.geojson", "--out", labels)
    assert set(read_labels(labels)["CellID"]) == set(cells.obs["CellID"].iloc[list(wanted)])
    again = run_sample(open_sample(small_slide / "image.ome.tif", mask, name="small"), tmp_path, Extras(labels=labels))
    for _, marker, cell, _ in read_labels(labels).itertuples(index=False):
        place = cells.obs_names.get_loc(f"small_{cell}"), cells.var_names.get_loc(marker)
        cells.X[place] = again.X[place]
    phenotype_cells(cells, None, read_lut())
    assert list(cells.obs["phenotype"].iloc[list(wanted)]) == list(wanted.values())


def test_a_new_type_labels_only_the_markers_that_decide_it(make_cells, tmp_path):
    cells = make_cells(["CD3 Ki67", "CD3 CD8", "CD20"], markers=["CD3", "CD8", "CD20", "Ki67"])
    objects = [("1 (T cell)", "b cell"), ("2 (CD8 T cell)", "T cell"), ("3 (B cell)", "B cell"), ("drawn", "B cell")]
    changed = {(1, "CD3"): False, (1, "CD20"): True, (2, "CD3"): True, (2, "CD8"): False}
    assert labels_for(cells, from_qupath(tmp_path / "q.geojson", *objects)) == changed
    assert labels_for(cells, tmp_path / "q.geojson", confirmed=True) == changed | {(3, "CD20"): True}


PANEL = ["CD45", "CD3", "CD4", "CD8", "FOXP3", "CD20", "CD56", "CD68", "ECAD", "SMA"]


def test_any_cell_can_be_corrected_to_any_type(make_cells, tmp_path):
    rng = np.random.default_rng(0)
    cells = make_cells([" ".join(rng.choice(PANEL, rng.integers(6))) for _ in range(300)], markers=PANEL)
    wanted = rng.choice([*cells.uns["phenotype_tree"]["name"], "Unknown"], cells.n_obs)
    objects = [(f"{cell} (before)", name) for cell, name in enumerate(wanted, 1)]
    for (cell, marker), positive in labels_for(cells, from_qupath(tmp_path / "q.geojson", *objects)).items():
        cells.X[cell - 1, PANEL.index(marker)] = 0.51 if positive else 0.49
    phenotype_cells(cells, None, read_lut())
    assert list(cells.obs["phenotype"]) == list(wanted)


def test_calls_can_be_corrected_directly(make_cells, tmp_path):
    cells = make_cells(["CD3"] * 5, markers=["CD3", "PD-1"])
    objects = [("1 (CD3+)", "CD3-"), ("2 (T cell)", "cd3 pos: PD-1-"), ("3 (PD-1-)", "Positive"), ("4 (CD3+)", "")]
    found = labels_for(cells, from_qupath(tmp_path / "q.geojson", *objects, ("5 (CD3+)", "Ignore*")))
    assert found == {(1, "CD3"): False, (2, "CD3"): True, (2, "PD-1"): False, (3, "PD-1"): True}


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([("1 (T cell)", "B cel")], "did you mean B cell"),
        ([("9 (T cell)", "B cell")], "cell 9, which these results lack"),
        ([("1 (T cell)", "CD3+"), ("1 (T cell)", "CD3-")], "cell 1 twice"),
        ([("", "B cell")], "no cell from `stainwise export`"),
    ],
)
def test_classes_that_cannot_be_labels_are_refused(make_cells, tmp_path, objects, message):
    with pytest.raises(InputError, match=message):
        labels_for(make_cells(["CD3"]), from_qupath(tmp_path / "q.geojson", *objects))


def test_types_from_a_users_rules_need_those_rules_and_earlier_labels_stay(make_cells, tmp_path):
    rules, h5ad, out = tmp_path / "rules.csv", tmp_path / "s.h5ad", tmp_path / "labels.csv"
    rules.write_text(",,CD3,CD20\nall,mine: T,pos,neg\nall,mine: B,,pos\n")
    write_h5ad(h5ad, make_cells(["CD20", "CD3"], workflow=rules))
    objects = from_qupath(tmp_path / "q.geojson", ("1 (mine: B)", "mine: T"), ("2 (mine: T)", "mine: T"))
    with pytest.raises(InputError, match="--phenotypes"):
        import_file(h5ad, objects, out)
    out.write_text("sample,marker,CellID,positive\ns,CD3,1,0\nother,CD3,1,0\n")
    import_file(h5ad, objects, out, phenotypes=rules)
    assert read_labels(out).to_numpy().tolist() == [
        ["other", "CD3", 1, False],
        ["s", "CD20", 1, False],
        ["s", "CD3", 1, True],
    ]


def test_export_keeps_a_corrected_file_and_refuses_another_mask(small_slide, small_results, tmp_path):
    h5ad = small_results / "small.h5ad"
    corrected = from_qupath(tmp_path / "small_cells.geojson", ("1 (T cell)", "B cell")).read_text()
    written = export_file(h5ad, small_slide / "mask.tif", tmp_path, marker="cd3")
    assert (tmp_path / "earlier" / "1" / written.name).read_text() == corrected
    assert written.read_text().count('{"name":"CD3+"') == read_results(h5ad).var.loc["CD3", "positive_cells"]
    tifffile.imwrite(tmp_path / "other.tif", tifffile.imread(small_slide / "mask.tif")[::-1])
    with pytest.raises(InputError, match="does not have the cells"):
        export_file(h5ad, tmp_path / "other.tif", tmp_path)
