import pandas as pd
import pytest

from stainwise.errors import InputError
from stainwise.mcmicro.stage import run_module
from stainwise.run import Extras


@pytest.mark.parametrize("header", ["CellID,CD3,CD20,X_centroid,Y_centroid,Area", "CellID,CD3,CD20"])
def test_an_empty_core_is_a_result(tmp_path, header):
    table = tmp_path / "7--mesmer_cell.csv"
    table.write_text(header + "\n")
    run_module(table, tmp_path, None, Extras(table=table), 1)
    assert pd.read_csv(tmp_path / "7--mesmer_cell_cells.csv").empty
    assert table.read_text() == header + "\n"
    assert {path.suffix for path in tmp_path.iterdir() if path.is_file()} == {".csv", ".h5ad"}
    assert all(path.name.startswith(table.stem) for path in tmp_path.rglob("*.*"))


def test_a_project_that_is_not_mounted_is_not_passed_over(tmp_path):
    with pytest.raises(InputError, match="in a container mount it"):
        run_module(tmp_path / "1--mesmer_cell.csv", tmp_path, tmp_path / "project", Extras(), 1)
