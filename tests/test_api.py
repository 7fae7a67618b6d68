import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import shapely
import tifffile
from anndata import AnnData

import stainwise


def test_arrays_give_what_the_command_gives(small_slide, small_results, tmp_path):
    image, mask = tifffile.imread(small_slide / "image.ome.tif"), tifffile.imread(small_slide / "mask.tif")
    cells = stainwise.call_markers(image, mask, pd.read_csv(small_slide / "markers.csv")["marker_name"], sample="small")
    stainwise.assign_types(cells)
    structures = stainwise.join_regions(cells)
    stainwise.write_results(cells, tmp_path)
    stainwise.write_report(cells, tmp_path / "small_report.html", image, mask)
    for name in ("small_cells.csv", "small_structures.csv", "small_regions.geojson", "small_report.html"):
        assert (tmp_path / name).read_bytes() == (small_results / name).read_bytes(), name
    assert structures["cells"].sum() == cells.obs["region"].count()

    stainwise.write_outlines(cells[:3], mask, str(tmp_path / "cells.geojson"), marker="CD3")
    labels = stainwise.read_corrections(cells, tmp_path / "cells.geojson", confirmed=True)
    assert list(labels["positive"]) == list(cells[:3, "CD3"].X[:, 0] > 0.5)


def test_a_subset_must_be_joined_again(small_results, tmp_path):
    cells = stainwise.read_results(small_results / "small.h5ad")[:50].copy()
    with pytest.raises(ValueError, match="join_regions again"):
        stainwise.write_results(cells, tmp_path)
    assert list(stainwise.join_regions(cells, [("all of it", shapely.box(0, 0, 999, 999))])["cells"]) == [50]
    stainwise.write_report(cells, tmp_path / "part.html")
    assert "50 cells" in (tmp_path / "part.html").read_text()


@pytest.mark.parametrize(
    ("image", "mask", "markers", "message"),
    [
        (np.zeros((9, 8, 2)), np.zeros((9, 8), int), ["a", "b"], r"channels, height, width\) has 9 channels"),
        (np.zeros((1, 9, 8)), np.zeros((8, 9), int), ["a"], "9 x 8 pixels but"),
        (np.zeros((1, 9, 8)), np.zeros((9, 8), bool), ["a"], "black and white"),
        (np.zeros((1, 1, 9, 8)), np.zeros((9, 8), int), ["a"], "shape"),
        (np.zeros((9, 8)), np.zeros((9, 8), int), ["Area"], "rename"),
    ],
)
def test_bad_arrays_are_named(image, mask, markers, message):
    with pytest.raises(ValueError, match=message):
        stainwise.call_markers(image, mask, markers)


def test_foreign_anndata_and_bad_shapes_are_refused(make_cells):
    with pytest.raises(ValueError, match="not a sample's results"):
        stainwise.assign_types(AnnData(np.zeros((2, 2))))
    with pytest.raises(ValueError, match="not a valid polygon"):
        stainwise.join_regions(make_cells(["CD3"]), [("dot", shapely.Point(0, 0))])


def test_importing_the_package_loads_no_library():
    subprocess.run([sys.executable, "-c", "import sys, stainwise; sys.exit('numpy' in sys.modules)"], check=True)
