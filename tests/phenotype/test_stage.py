import anndata
import numpy as np
import pandas as pd
import pytest

from stainwise.errors import InputError
from stainwise.io.lut import read_lut
from stainwise.io.results import read_results
from stainwise.phenotype.stage import phenotype_cells, phenotype_file

TABLE = "CellID,CD3,CD4,CD20,X_centroid,Y_centroid\n7,0.9,0.8,0.1,1,2\n3,0.1,0.9,0.1,3,4\n5,0.2,0.1,0.7,5,6\n"


@pytest.fixture
def table(tmp_path):
    (tmp_path / "s.csv").write_text(TABLE)
    return tmp_path / "s.csv"


def phenotypes(path):
    return pd.read_csv(path, index_col="CellID")["phenotype"].to_dict()


def test_the_derived_workflow_can_be_edited_and_is_never_lost(table, tmp_path, stainwise):
    done = stainwise("phenotype", "--cells", table, "--out", tmp_path)
    assert "  T cell (CD3 pos): 1\n    CD4 T cell (CD4 pos): 1\n" in done.stderr
    assert phenotypes(tmp_path / "s_cells.csv") == {7: "CD4 T cell", 3: "Unknown", 5: "B cell"}
    cells = read_results(tmp_path / "s.h5ad")
    assert list(cells.obs["phenotype_rule"])[:2] == ["T cell > CD4 T cell: CD4 pos", "no rule met"]
    tree = cells.uns["phenotype_tree"][["depth", "name", "cells"]]
    assert tree.to_numpy().tolist() == [[0, "T cell", 1], [1, "CD4 T cell", 1], [0, "B cell", 1]]

    rules = tmp_path / "s_workflow.csv"
    edited = rules.read_text() + "all-rest,Monocyte,,high,\n"
    rules.write_text(edited)
    phenotype_file(tmp_path / "s.h5ad", tmp_path, phenotypes=rules)
    assert phenotypes(tmp_path / "s_cells.csv")[3] == "Monocyte"
    assert rules.read_text() == edited
    for _ in range(2):
        phenotype_file(tmp_path / "s.h5ad", tmp_path)
    assert [path.read_text() for path in tmp_path.glob("s_workflow.*.csv")] == [edited]


@pytest.mark.parametrize(("status", "name"), [("absent", "Unknown"), ("not assessable", "CD4 T cell")])
def test_only_a_marker_that_could_not_be_assessed_is_skipped(status, name):
    cells = anndata.AnnData(np.array([[0.1, 0.9]]), var=pd.DataFrame({"status": [status, "present"]}, ["CD3", "CD4"]))
    phenotype_cells(cells, None, read_lut(None))
    assert list(cells.obs["phenotype"]) == [name]


def test_no_lineage_marker_gives_no_phenotypes(table, tmp_path):
    table.write_text("CellID,Ki67,phenotype\n1,0.9,old\n")
    phenotype_file(table, tmp_path / "out")
    assert list(pd.read_csv(tmp_path / "out/s_cells.csv")) == ["CellID", "Ki67"]
    assert not (tmp_path / "out/s_workflow.csv").exists()


def test_a_sample_with_no_cells_is_a_result(table, tmp_path):
    table.write_text("CellID,CD3\n")
    phenotype_file(table, tmp_path)
    assert phenotypes(tmp_path / "s_cells.csv") == {}


def test_bad_input_writes_nothing(table, tmp_path):
    (tmp_path / "rules.csv").write_text(",,CD8,CD3e\nall,T,,pos\n")
    with pytest.raises(InputError, match=r"rules.csv row 2 \(T\) uses the marker CD3e \(did you mean CD3"):
        phenotype_file(table, tmp_path / "out", phenotypes=tmp_path / "rules.csv")
    table.write_text(TABLE.replace("0.8", "812"))
    with pytest.raises(InputError, match=r"s.csv has values outside 0..1 under CD4"):
        phenotype_file(table, tmp_path / "out")
    with pytest.raises(InputError, match="not a readable h5ad"):
        phenotype_file(table.rename(tmp_path / "s.h5ad"), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_another_tools_h5ad_is_read_but_not_overwritten(tmp_path):
    anndata.AnnData(pd.DataFrame({"CD20": [0.9, 0.1]}, ["a", "b"])).write_h5ad(tmp_path / "s.h5ad")
    with pytest.raises(InputError, match="would replace it"):
        phenotype_file(tmp_path / "s.h5ad", tmp_path)
    phenotype_file(tmp_path / "s.h5ad", tmp_path, sample="t")
    assert phenotypes(tmp_path / "t_cells.csv") == {"a": "B cell", "b": "Unknown"}
