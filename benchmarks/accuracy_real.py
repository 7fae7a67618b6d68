"""Accuracy on real images against model-labelled cells, and on a real table against its author's gates.

Usage: python benchmarks/accuracy_real.py DATA [--scimap-python SCIMAP_ENV/bin/python]
"""

import argparse
import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from steps import f1_by_step, mixture_gate

from stainwise.call.marker import call_marker
from stainwise.io.lut import read_lut
from stainwise.predict.stage import predict_and_score
from stainwise.run import Extras, run_sample
from stainwise.sample import Sample, open_sample

LINEAGES = {"CD3": "T cell", "CD20": "B cell", "CD68": "macrophage", "CD31": "endothelial", "PanKeratin": "epithelial"}
SCIMAP = """
import contextlib, importlib.util, runpy, sys, anndata, pandas
# Loaded alone, the function needs none of the viewers that `import scimap` does.
package = importlib.util.find_spec("scimap").submodule_search_locations[0]
rescale = runpy.run_path(package + "/preprocessing/rescale.py")["rescale"]
means = pandas.read_csv(sys.stdin)
cells = anndata.AnnData(means.to_numpy(), pandas.DataFrame({"imageid": ["s"] * len(means)}), means.iloc[:0].T)
cells.raw = cells
with contextlib.redirect_stdout(sys.stderr):
    cells = rescale(cells, verbose=False)
pandas.DataFrame(cells.X, columns=means.columns).to_csv(sys.stdout, index=False)
"""


def images(folder: Path) -> None:
    labels, absent = pd.read_csv(folder / "labels.csv"), pd.read_csv(folder / "absent.csv")
    steps, empty = {}, {}
    for name, wanted in pd.concat([labels, absent]).groupby("set")["marker"]:
        whole = open_sample(*(folder / name / file for file in ("image.ome.tif", "mask.tif", "markers.csv")))
        markers = [marker for marker in whole.markers if marker.name in set(wanted)]
        table = predict_and_score(Sample(name, whole.image, whole.mask, markers), read_lut())
        for marker, means, scores in zip(table.markers, table.means.T, table.scores.T, strict=True):
            cells = labels[(labels["set"] == name) & (labels["marker"] == marker)]
            if len(cells):
                rows = np.searchsorted(table.ids, cells["CellID"])
                steps[name, marker] = f1_by_step(means, scores, cells["positive"].to_numpy(), rows)
            else:
                calls = call_marker(means, scores)
                empty[name, marker] = calls.verdict.status, (calls.values > 0.5).mean(), mixture_gate(means).mean()
    frame = pd.DataFrame(steps)
    print(frame.iloc[[0, 2, -1]].T.round(2).to_string(), frame.agg(["mean", "min"], axis=1).round(3), sep="\n\n")
    print(pd.DataFrame(empty, ["status", "share called", "by the mixture gate"]).T.to_string())


def types(folder: Path) -> None:
    """How often a cell labelled positive for a lineage marker gets that lineage, with the whole panel competing."""
    labels = pd.read_csv(folder / "labels.csv").query("positive == 1 and marker in @LINEAGES")
    for name, rows in labels.groupby("set"):
        sample = open_sample(*(folder / name / file for file in ("image.ome.tif", "mask.tif", "markers.csv")))
        with tempfile.TemporaryDirectory() as out:
            given = run_sample(sample, Path(out), Extras()).obs.set_index("CellID")["phenotype"]
        for marker, ids in rows.groupby("marker")["CellID"]:
            print(f"{name} {marker}: {given[ids].str.contains(LINEAGES[marker]).sum()} of {len(ids)}")


def table(folder: Path, scimap: Path | None) -> None:
    gates = pd.read_csv(folder / "manual_gates.csv", index_col=0).iloc[:, 0]
    means = pd.read_csv(folder / "exemplar-001--unmicst_cell.csv")[gates.index]
    calls = {
        "stainwise": means.apply(lambda values: call_marker(values.to_numpy(np.float32)).values > 0.5),
        "two-class mixture": means.apply(lambda values: mixture_gate(values.to_numpy())),
    }
    if scimap:
        text = means.to_csv(index=False)
        done = subprocess.run([scimap, "-c", SCIMAP], input=text, stdout=subprocess.PIPE, text=True, check=True)
        calls["scimap"] = pd.read_csv(io.StringIO(done.stdout)) > 0.5
    truth = np.log1p(means) > gates
    scores = pd.DataFrame({name: {m: f1_score(truth[m], found[m]) for m in means} for name, found in calls.items()})
    print(scores.round(2), scores.mean().round(3).to_string(), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--scimap-python", type=Path)
    args = parser.parse_args()
    images(args.data / "cells")
    types(args.data / "cells")
    table(args.data / "tables" / "cycif-exemplar001", args.scimap_python)
