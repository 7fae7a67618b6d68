import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

from stainwise.anatomy.join import join_regions
from stainwise.anatomy.stage import join_file
from stainwise.demo import share_in_true_region
from stainwise.errors import InputError
from stainwise.io import anatomy
from stainwise.io.lut import read_lut
from stainwise.io.polygons import Region, read_regions, write_geojson
from stainwise.io.results import read_results, write_results
from stainwise.phenotype.stage import phenotype_file
from stainwise.run import Extras, run_sample
from stainwise.sample import open_sample

GRID = np.mgrid[5:300:10, 5:300:10].reshape(2, -1).T
REGIONS = [
    Region("follicle", shapely.box(0, 0, 100, 100)),
    Region("=my area", shapely.box(10, 10, 30, 30)),
    Region("blood vessel", shapely.box(200, 0, 250, 100)),
]


@pytest.fixture
def cells(make_cells):
    points = [(49.5, 59.5), (94.5, 49.5), (19.5, 21.5), (129.5, 49.5), (np.nan, np.nan)]
    return make_cells(["CD20", "ECAD", "CD3", "CD20", "CD3"], points)


@pytest.fixture
def saved(cells, tmp_path):
    write_results(cells, tmp_path)
    return tmp_path / "s.h5ad"


def test_each_cell_gets_its_smallest_structure_its_term_and_its_signed_distance(cells):
    types = list(cells.obs["phenotype"])
    join_regions(cells, REGIONS, read_lut(), ["Blood-Vessel"])
    obs = cells.obs
    assert obs["region"].tolist()[:3] == ["follicle", "follicle", "=my area"]
    assert obs["region_id"].tolist() == [1, 1, 2, 0, 0]
    assert obs["region_term"].iloc[0] == read_lut().structures["B-cell follicle"].id
    assert obs["region_term"].isna().tolist() == [False, False, True, True, True]
    np.testing.assert_allclose(obs["region_distance"], [-40, -5, -8, 30, np.nan])
    np.testing.assert_allclose(obs["distance_to_blood vessel"], [150, 105, 180, 70, np.nan])
    assert obs["unexpected_in_region"].tolist() == [False, True, False, False, False]
    assert list(obs["phenotype"]) == types


def test_each_structure_gets_its_area_counts_densities_and_make_up(saved, tmp_path):
    write_geojson(tmp_path / "drawn.geojson", REGIONS)
    join_file(saved, tmp_path, regions=tmp_path / "drawn.geojson")
    table = pd.read_csv(tmp_path / "s_structures.csv")
    columns = ["Area", "cells", "cells_per_megapixel", "unexpected_cells", "share: B cell", "per_megapixel: B cell"]
    assert table[columns].to_numpy().tolist() == [[1e4, 2, 200, 1, 0.5, 100], [400, 1, 2500, 0, 0, 0], [5e3, *[0] * 5]]
    assert table["evidence"][0] == "B cell: 50% of 2 cells" and table["term_id"][2] == "UBERON:0001981"
    assert table["region"][1] == pd.read_csv(tmp_path / "s_cells.csv")["region"][2] == "'=my area"
    assert read_regions(tmp_path / "s_regions.geojson") == read_regions(tmp_path / "drawn.geojson")


@pytest.mark.parametrize(("marker", "parent"), [("CD3", "bright"), ("probe7", "T cells")])
def test_a_users_own_type_is_known_by_its_markers_or_its_ancestor(make_cells, tmp_path, marker, parent):
    (tmp_path / "rules.csv").write_text(f",,{marker},Q\nall,{parent},pos,\n{parent},my killers,,pos\n")
    cells = make_cells([f"{marker} Q"] * len(GRID), GRID, [marker, "Q"], workflow=tmp_path / "rules.csv")
    join_regions(cells, None, read_lut(), ["tumour"])
    assert set(cells.obs["phenotype"]) == {"my killers"} and set(cells.obs["region"]) == {"T-cell zone"}
    assert cells.obs["distance_to_epithelium or tumour"].isna().all()


def test_joining_again_leaves_nothing_of_the_first_join(cells, tmp_path):
    join_regions(cells, REGIONS, read_lut(), ["follicle"])
    write_results(cells, tmp_path)
    (tmp_path / "s_report.html").write_text("old")
    again = join_file(tmp_path / "s.h5ad", tmp_path)
    assert not [name for name in again.obs if "region" in name or "distance" in name]
    assert json.loads((tmp_path / "s_regions.geojson").read_text())["features"] == []
    assert not (tmp_path / "s_report.html").exists()


def test_outlines_in_the_place_of_the_output_are_never_lost(saved, tmp_path):
    drawn = tmp_path / "s_regions.geojson"
    write_geojson(drawn, REGIONS)
    before = drawn.read_bytes()
    assert join_file(saved, tmp_path, regions=drawn).obs["region_id"].max() == 2
    assert drawn.read_bytes() == before
    join_file(saved, tmp_path)
    join_file(saved, tmp_path)
    assert [path.read_bytes() for path in (tmp_path / "earlier").rglob("*.geojson")] == [before]


def test_outlines_given_through_a_link_are_not_harmed(saved, tmp_path):
    write_geojson(tmp_path / "drawn.geojson", REGIONS)
    before = (tmp_path / "drawn.geojson").read_bytes()
    (tmp_path / "s_regions.geojson").symlink_to(tmp_path / "drawn.geojson")
    join_file(saved, tmp_path, regions=tmp_path / "s_regions.geojson")
    assert (tmp_path / "drawn.geojson").read_bytes() == before


def test_regions_joined_before_new_types_are_not_taken_for_current(cells, tmp_path):
    join_regions(cells, REGIONS, read_lut())
    write_results(cells, tmp_path)
    assert "region" in anatomy.read_current(tmp_path / "s.h5ad").obs
    (tmp_path / "rules.csv").write_text(",,CD3\nall,T,pos\n")
    phenotype_file(tmp_path / "s.h5ad", tmp_path, phenotypes=tmp_path / "rules.csv")
    assert "region" not in anatomy.read_current(tmp_path / "s.h5ad").obs


def test_bad_input_is_named(cells, saved, tmp_path):
    write_geojson(tmp_path / "drawn.geojson", REGIONS)
    with pytest.raises(InputError, match="did you mean follicle"):
        join_file(saved, tmp_path, regions=tmp_path / "drawn.geojson", distance_to=["folicle"])
    write_geojson(tmp_path / "cells.geojson", REGIONS, object_type="cell")
    with pytest.raises(InputError, match="only the annotations"):
        join_file(saved, tmp_path, regions=tmp_path / "cells.geojson")
    cells.obs = cells.obs.drop(columns="X_centroid")
    del cells.obsm["spatial"]
    write_results(cells, tmp_path)
    with pytest.raises(InputError, match=r"no X_centroid.*drawn\.geojson"):
        join_file(saved, tmp_path, regions=tmp_path / "drawn.geojson")
    assert "region" not in join_file(saved, tmp_path).obs


def test_outlines_that_miss_every_cell_are_pointed_out(saved, tmp_path, caplog):
    write_geojson(tmp_path / "microns.geojson", [Region("tumour", shapely.box(0, 0, 5, 5))])
    join_file(saved, tmp_path, regions=tmp_path / "microns.geojson")
    assert "not microns" in caplog.text


def test_a_run_finds_the_true_regions_and_the_command_finds_the_same(stainwise, small_slide, small_results, tmp_path):
    assert share_in_true_region(read_results(small_results / "small.h5ad"), small_slide / "truth.csv") > 0.9
    stainwise("join", "--cells", small_results / "small.h5ad", "--out", tmp_path)
    for name in ("small_cells.csv", "small_structures.csv", "small_regions.geojson"):
        assert (tmp_path / name).read_bytes() == (small_results / name).read_bytes()


def test_a_second_run_sets_aside_what_it_does_not_write(small_slide, small_results, tmp_path):
    out = Path(shutil.copytree(small_results, tmp_path / "out"))
    for name in ("small_probabilities.ome.tif", "small_cells.geojson", "other_cells.geojson"):
        (out / name).write_text("old")
    (tmp_path / "markers.csv").write_text("marker_name\nCD3\n")
    (tmp_path / "rules.csv").write_text(",,CD3\nall,T,pos\n")
    sample = open_sample(small_slide / "image.ome.tif", small_slide / "mask.tif", tmp_path / "markers.csv", "small")

    write_geojson(tmp_path / "far.geojson", [Region("tumour", shapely.box(5000, 0, 9000, 900))])
    with pytest.raises(InputError, match=r"far\.geojson .* 610 x 420"):
        run_sample(sample, out, Extras(regions=tmp_path / "far.geojson"))
    assert not (out / "earlier").exists()

    write_geojson(tmp_path / "drawn.geojson", REGIONS)
    cells = run_sample(sample, out, Extras(phenotypes=tmp_path / "rules.csv", regions=tmp_path / "drawn.geojson"))
    assert list(cells.obs["region"].cat.categories) == ["=my area", "blood vessel", "follicle"]
    moved = {path.name for path in (out / "earlier" / "1").iterdir()}
    assert moved == {"small_probabilities.ome.tif", "small_cells.geojson", "small_workflow.csv"}


def test_the_first_stored_format_opens_whole():
    cells = anatomy.read_current(Path(__file__).parents[1] / "fixtures" / "joined-v1.h5ad")
    assert list(anatomy.stored_shapes(cells)) == [region.shape for region in REGIONS]
    assert anatomy.composition_table(cells)["cells: B cell"].tolist() == [1, 0, 0]


def test_the_real_crop_has_b_cells_above_t_cells(shared_data, tmp_path):
    folder = shared_data / "cells" / "codex-lymphoid-crop"
    cells = run_sample(open_sample(folder / "image.ome.tif", folder / "mask.tif"), tmp_path, Extras())
    top, below = cells.obs.query("Y_centroid < 180"), cells.obs.query("280 < Y_centroid < 430")
    assert top["phenotype"].str.contains("B cell").mean() > 0.5 and (top["region"] == "B-cell follicle").mean() > 0.8
    assert below["phenotype"].str.contains("T cell").sum() > 2 * below["phenotype"].str.contains("B cell").sum()
    assert (below["region"] == "T-cell zone").mean() > 0.6
    assert cells.var.loc["Cytokeratin", "status"] == "absent"
