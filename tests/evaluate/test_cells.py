import pandas as pd
import pytest

from stainwise.errors import InputError
from stainwise.evaluate.cells import evaluate_cells
from stainwise.evaluate.stage import evaluate


@pytest.fixture
def cells(tmp_path):
    path = tmp_path / "s_cells.csv"
    path.write_text("CellID,CD3,CD8,phenotype\n1,0.9,0.1,T\n2,0.6,0.2,T\n3,0.49,0.7,b\n4,0.1,0.1,B\n5,0.2,0.1,B\n")
    return path


def test_against_labels_of_some_cells(cells, tmp_path):
    rows = ["sample,marker,CellID,positive", "s,cd3,3,1", "s,cd3,1,1", "s,cd3,2,0", "s,cd3,5,1", "other,cd3,4,1"]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    scores = evaluate_cells(cells, tmp_path / "labels.csv").scores.iloc[0]
    assert scores[["accuracy", "precision", "recall", "f1"]].tolist() == pytest.approx([1 / 4, 1 / 2, 1 / 3, 2 / 5])


def test_against_cell_types_alone(cells, tmp_path):
    (tmp_path / "truth.csv").write_text("CellID,phenotype\n4,B\n3,T\n2,T\n1,T\n")
    assert "mean F1 of phenotypes: 0.733" in evaluate(cells, tmp_path / "truth.csv", tmp_path / "out")
    confusion = pd.read_csv(tmp_path / "out" / "s_cells_confusion_phenotype.csv", index_col="true")
    assert confusion.to_dict("index") == {"B": {"B": 1, "T": 0}, "T": {"B": 1, "T": 2}}


@pytest.mark.parametrize(("truth", "message"), [("CellID,CD3\n9,1\n", "CellID 9"), ("CellID,CD4\n1,1\n", "CD4")])
def test_a_truth_of_something_else_is_refused(cells, tmp_path, truth, message):
    (tmp_path / "truth.csv").write_text(truth)
    with pytest.raises(InputError, match=rf"truth\.csv labels {message}"):
        evaluate_cells(cells, tmp_path / "truth.csv")
