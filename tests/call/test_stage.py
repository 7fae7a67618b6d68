import anndata
import numpy as np
import pandas as pd
import pytest

from stainwise.call.stage import call_table
from stainwise.errors import InputError


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    bright = np.arange(400) % 4 == 0
    columns = {name: rng.lognormal(5, 0.1, 400) * np.where(bright, 8, 1) for name in ("DAPI", "CD3", "Na/K ATPase")}
    frame = pd.DataFrame({"CellID": np.arange(400, 0, -1) * 3, **columns, "X_centroid": 1.0, "Y_centroid": 2.0})
    frame.to_csv(tmp_path / "slide.csv", index=False)
    return tmp_path / "slide.csv"


def test_the_three_files_agree_and_say_that_no_pixels_were_seen(table, tmp_path, caplog):
    call_table(table, tmp_path / "out")
    cells, markers = (pd.read_csv(tmp_path / "out" / f"slide_{name}.csv", index_col=0) for name in ("cells", "markers"))
    stored = anndata.read_h5ad(tmp_path / "out" / "slide.h5ad")
    np.testing.assert_allclose(cells[markers.index], stored.X, rtol=1e-6)
    np.testing.assert_array_equal(stored.layers["call"], stored.X > 0.5)
    np.testing.assert_allclose(stored.raw.X, pd.read_csv(table)[markers.index], rtol=1e-6)
    assert stored.obsm["spatial"][0].tolist() == [1, 2]
    assert markers["status"].tolist() == ["not assessable", "present", "present"]
    assert markers["positive_fraction"].tolist() == [0, 0.25, 0.25]
    assert "Saw no pixels" in caplog.text


def test_a_marker_does_not_depend_on_the_others(table, tmp_path):
    (tmp_path / "one.csv").write_text("marker_name\nCD3\n")
    alone = call_table(table, tmp_path / "a", markers=tmp_path / "one.csv")
    np.testing.assert_array_equal(alone.X, call_table(table, tmp_path / "b")[:, "CD3"].X)


def test_gates_and_labels_apply_by_name_and_cell_id(table, tmp_path):
    (tmp_path / "gates.csv").write_text("markers,gates\ncd3,1\n")
    (tmp_path / "labels.csv").write_text("sample,marker,CellID,positive\nslide,CD3,6,0\nother,CD3,9,0\n")
    cells = call_table(table, tmp_path / "out", gates=tmp_path / "gates.csv", labels=tmp_path / "labels.csv")
    assert cells.obs["CellID"][~cells[:, "CD3"].layers["call"].ravel()].tolist() == [6]


def test_a_label_of_an_unknown_cell_is_refused(table, tmp_path):
    (tmp_path / "labels.csv").write_text("marker,CellID,positive\nCD3,7,0\n")
    with pytest.raises(InputError, match=r"labels\.csv labels cell 7"):
        call_table(table, tmp_path / "out", labels=tmp_path / "labels.csv")


def test_a_result_never_replaces_the_table(table, tmp_path):
    source = table.rename(tmp_path / "s_cells.csv")
    before = source.read_bytes()
    with pytest.raises(InputError, match="is an input"):
        call_table(source, tmp_path, sample="s")
    assert source.read_bytes() == before


def test_no_cells_is_a_result(tmp_path):
    (tmp_path / "empty.csv").write_text("CellID,CD3,X_centroid,Y_centroid\n")
    call_table(tmp_path / "empty.csv", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out" / "empty_cells.csv").empty
    assert pd.read_csv(tmp_path / "out" / "empty_markers.csv")["reason"].tolist() == ["there are no cells"]
