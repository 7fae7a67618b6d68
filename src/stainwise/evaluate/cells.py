"""Calls and cell types against labelled cells."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from stainwise.errors import InputError
from stainwise.io.columns import CELL_ID
from stainwise.io.truth import read_truth
from stainwise.names import match_name, with_near_matches

CLASSES = ("phenotype", "region")
_COLUMNS = ["what", "name", "true_positive", "false_positive", "false_negative", "true_negative"]


@dataclass(frozen=True)
class CellReport:
    """`scores` has a row for each marker and each true class. `confusions` count true classes against given ones."""

    scores: pd.DataFrame
    confusions: dict[str, pd.DataFrame]

    def mean_f1(self, what: str) -> float:
        """Over those with any truly positive cell."""
        rows = self.scores[(self.scores["what"] == what) & self.scores["recall"].notna()]
        return float(rows["f1"].mean())

    def __str__(self) -> str:
        parts = [self.scores.to_string(index=False, float_format="%.3f", na_rep="-")]
        parts += [f"{what}: true (rows) against given\n{table.to_string()}" for what, table in self.confusions.items()]
        means = [f"mean F1 of {what}s: {self.mean_f1(what):.3f}" for what in self.scores["what"].unique()]
        return "\n\n".join([*parts, "\n".join(means)])


def score_cells(given: pd.DataFrame, truth: pd.DataFrame) -> CellReport:
    """Both are indexed by CellID. Markers hold values on 0..1, classes hold names, and a gap in `truth` is skipped."""
    rows, confusions = [], {}
    for column in truth:
        true = truth[column].dropna()
        found = given[column].loc[true.index]
        if column in CLASSES:
            spelling = {str(name).casefold(): name for name in true.unique()}
            found = found.map(lambda name, known=spelling: known.get(str(name).casefold(), name))
            confusions[column] = pd.crosstab(true.rename("true"), found.fillna("none").rename("given"))
            rows += [(column, name, *_counts(found == name, true == name)) for name in confusions[column].index]
        else:
            rows.append(("marker", column, *_counts(found > 0.5, true > 0.5)))
    scores = pd.DataFrame(rows, columns=_COLUMNS)
    hits, false, missed, rest = (scores[name] for name in _COLUMNS[2:])
    rates = {
        "accuracy": (hits + rest) / (hits + false + missed + rest),
        "precision": hits / (hits + false),
        "recall": hits / (hits + missed),
        "f1": 2 * hits / (2 * hits + false + missed),
    }
    return CellReport(scores.assign(**rates), confusions)


def _counts(given: pd.Series, true: pd.Series) -> list[int]:
    rest, missed, false, hits = np.bincount(2 * given.to_numpy(int) + true.to_numpy(int), minlength=4).tolist()
    return [hits, false, missed, rest]


def evaluate_cells(cells: Path, truth: Path, sample: str | None = None) -> CellReport:
    given = read_truth(cells, CLASSES)
    sample = sample or cells.name.removesuffix("_cells.csv")
    true = read_truth(truth, CLASSES, sample)
    true = true.drop(columns=[name for name in CLASSES if name not in given], errors="ignore")
    names = {name: match_name(name, given.columns) for name in true}
    if unknown := [with_near_matches(name, given.columns) for name, found in names.items() if found is None]:
        raise InputError(f"{truth} labels {', '.join(unknown)}, which {cells} lacks; correct or remove those labels")
    if len(strays := true.index.difference(given.index)):
        raise InputError(f"{truth} labels {CELL_ID} {strays[0]}, which {cells} lacks; give labels made on this mask")
    return score_cells(given, true.rename(columns=names))
