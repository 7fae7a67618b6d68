import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stainwise.errors import InputError
from stainwise.io.maps import open_maps
from stainwise.io.results import read_results, write_h5ad, write_results
from stainwise.windows import Window

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_version_1_results_open_whole(tmp_path):
    cells = read_results(FIXTURES / "results-v1.h5ad")
    assert cells.shape == (56, 3) and set(cells.layers) == {"call", "probability", "score"}
    assert cells.var["positive_cells"].tolist() == cells.layers["call"].sum(axis=0).tolist() == [0, 39, 31]
    assert cells.raw.X[0] == pytest.approx([745.5536, 594.8571, 693.2321])
    write_results(cells, tmp_path)
    table = pd.read_csv(tmp_path / "s_cells.csv")
    np.testing.assert_allclose(table[["DNA", "CD45", "CD3"]], cells.X, rtol=1e-6)
    assert (table["phenotype"] == "T cell").sum() == 31


def test_version_1_maps_open_whole():
    maps = open_maps(FIXTURES / "maps-v1.ome.tif", ["CD3", "CD8"])
    assert (maps.planes, maps.statistics[0]) == ([2, None], "mean")
    assert maps.raster.read(2, Window.of(maps.raster.shape)).sum() == 886031


def test_newer_results_are_refused(tmp_path):
    cells = read_results(FIXTURES / "results-v1.h5ad")
    cells.uns["stainwise"]["format_version"] = 2
    write_h5ad(tmp_path / "new.h5ad", cells)
    with pytest.raises(InputError, match=r"new\.h5ad has result format 2"):
        read_results(tmp_path / "new.h5ad")


@pytest.mark.parametrize("room", [3_000, 30_000])
def test_a_full_disk_leaves_the_earlier_results(tmp_path, room):
    write_results(read_results(FIXTURES / "results-v1.h5ad"), tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    done = subprocess.run(
        [sys.executable, "-m", "stainwise", "phenotype", "--cells", tmp_path / "s.h5ad", "--out", tmp_path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
