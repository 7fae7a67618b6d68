import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

from stainwise.evaluate.cells import evaluate_cells
from stainwise.phenotype.stage import phenotype_file
from stainwise.run import Extras, run_sample
from stainwise.sample import open_sample


def inputs(folder):
    return "--image", folder / "image.ome.tif", "--mask", folder / "mask.tif", "--sample", "s"


@pytest.fixture(scope="module")
def results(stainwise, small_slide, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    stainwise("run", *inputs(small_slide), "--phenotypes", small_slide / "phenotypes.csv", "--out", out)
    return out


def test_calls_and_types_match_the_truth(results, small_slide):
    report = evaluate_cells(results / "s_cells.csv", small_slide / "truth.csv")
    assert report.mean_f1("marker") > 0.93
    status = pd.read_csv(results / "s_markers.csv", index_col="marker")["status"]
    assert (status["DNA"], status["CD15"], status["CD3"]) == ("not assessable", "absent", "present")
    types = report.confusions["phenotype"]
    assert types.loc["CD8 T cell", "CD8 T cell"] > 0.9 * types.loc["CD8 T cell"].sum()
    assert not list(results.glob("*probabilities*")) and not list(results.glob(".*"))


def test_the_stages_one_by_one_give_the_same_cells(stainwise, results, small_slide, tmp_path):
    stainwise("predict", *inputs(small_slide), "--tile", 256, "--threads", 1, "--out", tmp_path)
    stainwise("score", *inputs(small_slide), "--maps", tmp_path / "s_probabilities.ome.tif", "--out", tmp_path)
    stainwise("call", "--table", tmp_path / "s_scores.csv", "--out", tmp_path)
    rules = small_slide / "phenotypes.csv"
    stainwise("phenotype", "--cells", tmp_path / "s.h5ad", "--phenotypes", rules, "--out", tmp_path)
    staged, at_once = (pd.read_csv(folder / "s_cells.csv") for folder in (tmp_path, results))
    pd.testing.assert_frame_equal(staged, at_once[staged.columns], check_exact=True)


def test_new_cell_types_leave_no_stale_region_or_report(results, tmp_path):
    out = Path(shutil.copytree(results, tmp_path / "out"))
    assert "region" in pd.read_csv(out / "s_cells.csv")
    (tmp_path / "rules.csv").write_text(",,Ki67\nall,Dividing,pos\n")
    phenotype_file(out / "s.h5ad", out, phenotypes=tmp_path / "rules.csv")
    assert "region" not in pd.read_csv(out / "s_cells.csv")
    assert {path.name for path in out.glob("earlier/1/*")} == {"s_report.html", "s_structures.csv"}


def run_arrays(folder, small_slide, pixels=None, labels=None):
    image, mask = small_slide / "image.ome.tif", small_slide / "mask.tif"
    if pixels is not None:
        tifffile.imwrite(image := folder / "image.tif", pixels, photometric="minisblack")
    if labels is not None:
        tifffile.imwrite(mask := folder / "mask.tif", labels)
    return run_sample(open_sample(image, mask, small_slide / "markers.csv", "s"), folder / "out", Extras())


def test_other_units_types_and_ids_give_the_same_calls(results, small_slide, tmp_path):
    pixels = tifffile.imread(small_slide / "image.ome.tif") * 1.37e-5
    labels = tifffile.imread(small_slide / "mask.tif").astype(np.uint64) * 10**7
    cells = run_arrays(tmp_path, small_slide, pixels, labels)
    expected = pd.read_csv(results / "s_cells.csv")
    np.testing.assert_array_equal(cells.obs["CellID"], expected["CellID"] * 10**7)
    np.testing.assert_array_equal(cells.X > 0.5, expected[cells.var_names] > 0.5)


@pytest.mark.parametrize("count", [0, 1])
def test_no_cell_or_one_is_a_result(small_slide, tmp_path, count):
    labels = np.zeros((420, 610), np.uint16)
    labels[200:212, 300:312] = count
    run_arrays(tmp_path, small_slide, labels=labels)
    assert len(pd.read_csv(tmp_path / "out" / "s_cells.csv")) == count


def test_bad_input_exits_2_with_one_message_and_no_output(stainwise, small_slide, tmp_path):
    (tmp_path / "rules.csv").write_text(",,CD33\nall,Myeloid,pos\n")
    out = tmp_path / "out"
    done = stainwise("run", *inputs(small_slide), "--phenotypes", tmp_path / "rules.csv", "--out", out, code=2)
    (message,) = done.stderr.splitlines()
    assert "rules.csv" in message and "CD33" in message
    assert not out.exists()


def test_real_tissue(shared_data, tmp_path):
    folder = shared_data / "cells" / "codex-lymphoid-crop"
    cells = run_sample(open_sample(folder / "image.ome.tif", folder / "mask.tif", name=folder.name), tmp_path, Extras())
    report = evaluate_cells(tmp_path / f"{folder.name}_cells.csv", shared_data / "cells" / "labels.csv")
    assert report.mean_f1("marker") > 0.93
    assert cells.var.loc["Cytokeratin", "status"] == "absent"
