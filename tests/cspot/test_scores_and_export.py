import anndata
import numpy as np
import pandas as pd
import pytest

from stainwise.call.stage import call_table
from stainwise.cspot.export import export_results
from stainwise.cspot.scores import on_our_scale
from stainwise.errors import InputError
from stainwise.io.table import CellTable

CELLS = 600
POSITIVE = np.arange(CELLS) % 4 == 0


def write_inputs(folder, negative=0.2, positive=0.9):
    """A table, and CSPOT's scores for CD3 and for a dead channel in another order."""
    rng = np.random.default_rng(0)
    means = {"DNA1": 7, "CD3": np.where(POSITIVE, 7, 5), "CD15": 5, "HLA-A/B": np.where(POSITIVE, 5, 7)}
    table = pd.DataFrame({name: rng.lognormal(level, 0.2, CELLS) for name, level in means.items()})
    table.assign(X_centroid=1.0, Y_centroid=2.0).rename_axis("CellID").to_csv(folder / "s.csv")
    stained = rng.normal(positive, (positive - negative) / 10, CELLS)
    scores = pd.DataFrame(rng.normal(negative, 0.005, (CELLS, 2)), columns=["cd3", "CD15"])
    scores["cd3"] = np.where(POSITIVE, stained, scores["cd3"])
    scores = (scores.clip(0, 1) * 255).round() / 255
    scores.rename_axis("label").sample(frac=1, random_state=0).to_csv(folder / "scores.csv")
    return scores


@pytest.mark.parametrize(("negative", "positive"), [(0.01, 0.95), (0.2, 0.9), (0.2, 0.3), (0.0, 0.15), (0.47, 0.59)])
def test_calls_do_not_depend_on_the_scale_of_cspots_scores(tmp_path, negative, positive):
    scores = write_inputs(tmp_path, negative, positive)
    cells = call_table(tmp_path / "s.csv", tmp_path, scores=tmp_path / "scores.csv", threads=1)
    assert list(cells.var["status"][1:]) == ["present", "absent", "present"]
    assert list(cells.var["source"][1:]) == ["pixels", "pixels", "table"]
    assert (cells.layers["call"][:, 1] != POSITIVE).sum() <= 2
    np.testing.assert_allclose(cells.layers["score"][:, 1], scores["cd3"], atol=1e-6)


def test_medians_are_rescaled_wherever_they_came_from_and_means_never():
    rng = np.random.default_rng(0)
    means = np.tile(rng.lognormal(np.where(POSITIVE, 7, 5), 0.2), (2, 1)).T.astype(np.float32)
    faint = rng.normal(np.where(POSITIVE, 0.35, 0.2), 0.005)
    scores = np.column_stack([faint, (faint * 510).round() / 510]).astype(np.float32)
    scaled = on_our_scale(CellTable(np.arange(CELLS), ["a", "b"], means, scores, pd.DataFrame()), []).scores
    np.testing.assert_array_equal(scaled[:, 0], scores[:, 0])
    np.testing.assert_array_equal(scaled[:, 1] > 0.5, POSITIVE)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda scores: scores[5:], "no score for 5 cells"),
        (lambda scores: scores * 255, "outside 0 to 1"),
        (lambda scores: scores.add_prefix("other"), "none of which"),
    ],
)
def test_scores_that_do_not_fit_the_table_are_refused(tmp_path, spoil, message):
    spoil(write_inputs(tmp_path)).rename_axis("label").to_csv(tmp_path / "scores.csv")
    with pytest.raises(InputError, match=message):
        call_table(tmp_path / "s.csv", tmp_path, scores=tmp_path / "scores.csv")


def test_the_export_has_cspots_keys_and_files(tmp_path, stainwise):
    scores = write_inputs(tmp_path)
    ours = call_table(tmp_path / "s.csv", tmp_path, scores=tmp_path / "scores.csv", threads=1)
    stainwise("export-cspot", "--cells", tmp_path / "s.h5ad", "--out", tmp_path)
    cells = anndata.read_h5ad(tmp_path / "s_cspot.h5ad")
    assert list(cells.var_names) == ["CD3", "CD15", "HLA-A_B"]
    assert "DNA1" in cells.uns["all_markers"]
    assert list(cells.uns["failedMarkers"]["s"]) == ["CD15"]
    assert cells.uns["predictedGates"]["CD3"] == ours.var["gate"]["CD3"]
    np.testing.assert_array_equal(cells.uns["cspotOutput"] == "pos", cells.X > 0.5)
    np.testing.assert_allclose(cells.layers["preProcessed"], np.log1p(cells.raw.X), atol=0.05)
    main, calls, medians = (pd.read_csv(tmp_path / f"s_{end}.csv") for end in ("cspot", "cspotOutput", "csScore"))
    assert list(main) == ["CellID", *cells.var_names, "X_centroid", "Y_centroid", "imageid"]
    np.testing.assert_array_equal(calls["CD3"] == "pos", ours.layers["call"][:, 1])
    np.testing.assert_allclose(medians[["CD3", "CD15"]], scores, atol=1e-6)


def test_a_sample_with_no_cells_exports(tmp_path):
    (tmp_path / "s.csv").write_text("CellID,CD3\n")
    call_table(tmp_path / "s.csv", tmp_path)
    export_results(tmp_path / "s.h5ad", tmp_path)
    assert (tmp_path / "s_cspotOutput.csv").read_text() == "CellID,CD3\n"
