import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
import shapely

from stainwise.anatomy.join import join_regions
from stainwise.cohort.stage import merge_samples
from stainwise.errors import InputError
from stainwise.io.lut import read_lut
from stainwise.io.polygons import Region, write_geojson
from stainwise.io.results import write_h5ad


def saved(folder, *samples):
    paths = [folder / f"{number}.h5ad" for number in range(len(samples))]
    for path, cells in zip(paths, samples, strict=True):
        write_h5ad(path, cells)
    return paths


def table(folder, name):
    return pd.read_csv(folder / f"cohort_{name}.csv", index_col="sample")


def test_different_panels_merge_as_anndata_would(stainwise, make_cells, tmp_path):
    one = make_cells(["CD3", "CD20", "CD20", ""], markers=["CD3", "CD20", "Ki67"], sample="a")
    two = make_cells(["ECAD", "CD3 Ki-67"], markers=["Ki-67", "ECAD", "CD3"], sample="=b")
    one.obs["batch"], two.obs["batch"], two.obs["grade"] = 7, ["x", "y"], 3
    join_regions(one, [Region("follicle", shapely.box(5, -5, 25, 5))], read_lut())
    stainwise("cohort", *saved(tmp_path, one, make_cells([], markers=["CD3"], sample="empty"), two), "--out", tmp_path)

    merged = anndata.read_h5ad(tmp_path / "cohort.h5ad")
    assert list(merged.var_names) == ["CD3", "CD20", "Ki67", "ECAD"]
    assert merged.var["in_all_samples"].tolist() == [True, False, False, False]
    for cells in (one, two):
        rows = merged[cells.obs_names, cells.var_names.str.replace("-", "")]
        assert (rows.X == cells.X).all() and (rows.layers["call"] == cells.layers["call"]).all()
        assert (rows.raw[:, rows.var_names].X == cells.raw.X).all() and (
            rows.obsm["spatial"] == cells.obsm["spatial"]
        ).all()
        assert all(list(rows.obs[name]) == list(cells.obs[name]) for name in ("CellID", "phenotype", "imageid"))
    assert np.isnan(merged[:4, "ECAD"].X).all() and merged.obs["grade"].isna().sum() == 4
    assert list(merged.obs["batch"]) == [*"7777xy"] and merged.obs["region"].count() == 2

    np.testing.assert_array_equal(table(tmp_path, "markers").loc["a"], [4, 0.25, 0.5, 0, np.nan])
    assert table(tmp_path, "marker_status").loc["a"].tolist()[2:] == ["present", "absent", "not in panel"]
    types = table(tmp_path, "phenotypes")
    np.testing.assert_array_equal(types.loc["'=b", ["T cell", "B cell", "Unknown"]], [1, np.nan, 0])
    assert table(tmp_path, "regions").loc["a", ["region", "cells", "cells: B cell"]].tolist() == ["follicle", 2, 2]


def test_fields_with_no_cells_make_one_table_of_structures(tmp_path):
    bud, vessel = Region("bud", shapely.box(0, 0, 10, 10)), Region("blood vessel", shapely.box(20, 0, 50, 10))
    fields = {"a": [bud, vessel, bud], "b": [vessel], "c": []}
    for name, regions in fields.items():
        write_geojson(tmp_path / f"{name}_regions.geojson", regions)
    merge_samples(sorted(tmp_path.glob("*.geojson")), tmp_path)
    rows = table(tmp_path, "regions").reset_index()[["sample", "region", "structures", "Area"]].to_numpy().tolist()
    assert rows == [["a", "blood vessel", 1, 300], ["a", "bud", 2, 200], ["b", "blood vessel", 1, 300]]
    assert table(tmp_path, "outliers").empty and anndata.read_h5ad(tmp_path / "cohort.h5ad").n_obs == 0


def test_types_that_differ_in_case_alone_are_one(make_cells, tmp_path):
    (tmp_path / "rules.csv").write_text(",,CD3\nall,T Cell,pos\n")
    samples = make_cells(["CD3"], sample="a"), make_cells(["CD3"], sample="b", workflow=tmp_path / "rules.csv")
    assert merge_samples(saved(tmp_path, *samples), tmp_path).types.to_dict("list") == {"T cell": [1, 1]}
    assert set(anndata.read_h5ad(tmp_path / "cohort.h5ad").obs["phenotype"]) == {"T cell"}


def test_only_the_odd_samples_stand_out(page, make_cells, tmp_path):
    rng = np.random.default_rng(0)

    def sample(name, shares=(0.4, 0.3, 0.3), bright=100):
        return make_cells(rng.choice(["CD3", "CD20", "ECAD"], 300, p=shares), sample=name, bright=bright)

    odd = sample("<b>failed", (0.55, 0, 0.45)), sample("dim", bright=10), sample("tumour", (0.03, 0.02, 0.95))
    merge_samples(saved(tmp_path, *(sample(f"usual{n}") for n in range(6)), *odd), tmp_path)
    found = table(tmp_path, "outliers")
    assert set(found.index) == {"<b>failed", "dim", "tumour"}
    assert set(found.loc["dim", "what"]) == {"brightness"}
    page.goto((tmp_path / "cohort_report.html").as_uri())
    assert "CD20 is absent, but present in most" in page.locator(".finding", has_text="<b>failed").inner_text()
    assert page.locator("#share tr", has_text="tumour").locator(".odd").count() == 3


def test_memory_does_not_grow_with_the_samples(make_cells, tmp_path):
    cells, paths = make_cells(["CD3", "CD20"] * 4000), [tmp_path / f"{number}.h5ad" for number in range(8)]
    for path in paths:
        cells.uns["stainwise"]["sample"] = path.stem
        write_h5ad(path, cells)
    merge_samples(paths[:1], tmp_path)
    peaks = []
    for count in (2, 8):
        tracemalloc.start()
        merge_samples(paths[:count], tmp_path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_a_sample_given_twice_is_refused_but_the_last_merge_is_passed_over(make_cells, tmp_path):
    paths = saved(tmp_path, make_cells(["CD3"]), make_cells(["CD20"]))
    with pytest.raises(InputError, match=r"0\.h5ad and .*1\.h5ad are both the sample s"):
        merge_samples(paths, tmp_path)
    assert not list(tmp_path.glob("cohort*"))
    merge_samples(paths[:1], tmp_path)
    assert list(merge_samples([paths[0], tmp_path / "cohort.h5ad"], tmp_path).cells) == [1]


def test_a_sample_is_not_replaced_by_the_merge(make_cells, tmp_path):
    write_h5ad(tmp_path / "cohort.h5ad", make_cells(["CD3"]))
    with pytest.raises(InputError, match="is an input"):
        merge_samples([tmp_path / "cohort.h5ad", *saved(tmp_path, make_cells(["CD3"], sample="t"))], tmp_path)
