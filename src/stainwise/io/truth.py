"""What is known of each cell, from a labels file or from a table with a column per marker."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from stainwise.errors import InputError
from stainwise.io.columns import CELL_ID
from stainwise.io.labels import read_labels
from stainwise.io.table import read_table
from stainwise.io.text import MissingColumnsError
from stainwise.names import same_sample, with_near_matches


def read_truth(path: Path, classes: Sequence[str], sample: str = "") -> pd.DataFrame:
    """Indexed by CellID: a column on 0..1 per marker, and the names in those of `classes` that the file has."""
    try:
        labels = read_labels(path)
    except MissingColumnsError:
        return _wide(path, classes)
    samples = set(labels["sample"])
    labels = labels[labels["sample"].isin([name for name in samples if not name or same_sample(name, sample)])]
    if labels.empty:
        raise InputError(f"{path} has no labels for sample {with_near_matches(sample, samples)}; name it with --sample")
    return labels.pivot_table(index=CELL_ID, columns="marker", values="positive").astype(float)


def _wide(path: Path, classes: Sequence[str]) -> pd.DataFrame:
    try:
        table = read_table(path)
    except InputError:
        # A file of cell types alone has no marker column.
        table = read_table(path, [])
        if not set(classes) & set(table.obs):
            raise
    frame = pd.DataFrame(table.means, table.ids, table.markers)
    if (frame > 1).any(axis=None):
        raise InputError(f"{path} has values above 1, so holds intensities; give calls, as 0 and 1 or on 0..1")
    for name in set(classes) & set(table.obs):
        frame[name] = table.obs[name].replace("", None).to_numpy()
    return frame[[*table.markers, *(name for name in classes if name in frame)]]
