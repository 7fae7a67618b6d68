"""The labels that `curate` saves, used at once and with no training."""

import numpy as np
import pandas as pd
import pytest

from stainwise.call.stage import call_table
from stainwise.errors import InputError


@pytest.fixture
def cells(tmp_path):
    """The network takes dim cells for positive; only the bright ones are."""
    rng = np.random.default_rng(0)
    kind = rng.choice(3, 900, p=[0.5, 0.3, 0.2])
    means, scores = (
        rng.lognormal(np.array([4, 5.3, 6.5])[kind], 0.2),
        rng.normal(np.array([0.05, 0.8, 0.9])[kind], 0.04),
    )
    table = pd.DataFrame({"CellID": np.arange(900) + 1, "CD3": means, "CD3_cspotScore": scores.clip(0, 1)})
    table.to_csv(tmp_path / "one_scores.csv", index=False)
    return pd.Series(kind == 2, table["CellID"])


def calls(folder, labels=None):
    return call_table(folder / "one_scores.csv", folder, labels=labels, threads=1).layers["call"][:, 0]


def test_labelled_cells_keep_their_label_and_many_overrule_the_network(cells, save_labels, tmp_path):
    labels = cells[:40].copy()
    labels.iloc[0] = not labels.iloc[0]
    before, after = calls(tmp_path), calls(tmp_path, save_labels(tmp_path / "l.csv", labels, "CD3"))
    assert (after[:40] == labels).all()
    assert (before != cells)[40:].mean() > 0.2
    assert (after != cells)[40:].mean() < 0.08


def test_a_label_for_a_cell_that_is_not_there_is_refused(cells, save_labels, tmp_path):
    with pytest.raises(InputError, match="labels cell 5000"):
        calls(tmp_path, save_labels(tmp_path / "l.csv", pd.Series({5000: True}), "CD3"))
