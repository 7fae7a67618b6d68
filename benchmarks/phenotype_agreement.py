"""Phenotypes beside scimap's, from the same scaled values, and the cost of assigning them.

    python benchmarks/phenotype_agreement.py DATA --scimap-python ENV/bin/python

ENV needs `pip install --no-deps scimap==2.3.6` and `pip install anndata 'pandas<3' scikit-learn`.
"""

import argparse
import subprocess
import tempfile
import time
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from stainwise.io.workflow import read_workflow
from stainwise.phenotype.assign import assign_phenotypes
from stainwise.phenotype.rules import LIKELY, NEGATIVE, ROOT, UNKNOWN, Rule, Workflow

TABLES = {"cycif-exemplar001": "exemplar-001--unmicst_cell.csv", "cycif-30plex": "example_data.csv"}

# The two modules are run by path, since importing the package would need its viewers and plotting libraries.
SCIMAP = """
import importlib.util, runpy, sys
from pathlib import Path
import anndata, pandas as pd

table, out = map(Path, sys.argv[1:])
home = Path(importlib.util.find_spec("scimap").origin).parent
rescale = runpy.run_path(str(home / "preprocessing/rescale.py"))["rescale"]
phenotype_cells = runpy.run_path(str(home / "tools/phenotype_cells.py"))["phenotype_cells"]
workflow = pd.read_csv(table.with_name("phenotype_workflow.csv"))
means = pd.read_csv(table)[workflow.columns[2:]]
cells = anndata.AnnData(means.rename(index=str))
cells.obs["imageid"], cells.raw = table.stem, cells
gates = table.with_name("manual_gates.csv")
cells = rescale(cells, gate=pd.read_csv(gates) if gates.exists() else None, verbose=False)
cells = phenotype_cells(cells, workflow, verbose=False)
cells.to_df().assign(phenotype=cells.obs["phenotype"]).to_csv(out, index=False)
"""


def meets(cell: pd.Series, rule: Rule) -> bool:
    """The rule read literally, one cell at a time, apart from the code under test."""
    held: dict[str, list[bool]] = {}
    for marker, keyword in rule.conditions:
        held.setdefault(keyword, []).append((cell[marker] > 0.5) != (keyword in NEGATIVE))
    return all(any(truths) if "any" in keyword else all(truths) for keyword, truths in held.items())


def earns(cell: pd.Series, name: str, workflow: Workflow) -> bool:
    """Whether the cell meets every rule on some path to `name`."""
    return name in (ROOT, UNKNOWN) or any(
        meets(cell, rule) and earns(cell, rule.parent.removesuffix("-rest"), workflow)
        for rule in workflow.rules
        if rule.name == name
    )


def wins_on_average(cell: pd.Series, rule: Rule, workflow: Workflow) -> bool:
    """For rules with one marker to a keyword, or with anypos, which is all that needs explaining."""

    def average(rule: Rule) -> float:
        evidence = pd.Series([abs((word in NEGATIVE) - cell[marker]) for marker, word in rule.conditions])
        return evidence.groupby([word for _, word in rule.conditions]).max().mean()

    siblings = [other for other in workflow.rules if other.parent == rule.parent]
    return earns(cell, rule.parent, workflow) and max(siblings, key=average) == rule


def explain(cell: pd.Series, ours: str, theirs: str, workflow: Workflow) -> str:
    if not ours.startswith(LIKELY) and not earns(cell, ours, workflow):
        return "OURS BREAKS A RULE"
    on_the_gate = cell.where(cell != 0.5, 0.5 + 1e-9)
    if assign_phenotypes(on_the_gate.to_numpy()[None], list(cell.index), workflow).phenotype[0] == theirs:
        return "a value of exactly 0.5, which scimap counts as positive"
    if not theirs.startswith(LIKELY) and not earns(cell, theirs, workflow):
        return "scimap's average gave a name whose rules the cell breaks"
    for parent in {rule.parent for rule in workflow.rules if rule.name == theirs}:
        for rule in workflow.rules:
            if rule.name == parent and not meets(cell, rule) and wins_on_average(cell, rule, workflow):
                return f"scimap's average led through a rule that the cell breaks ({rule})"
    return "UNEXPLAINED"


def compare(table: Path, scimap_python: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "scimap.csv"
        subprocess.run([scimap_python, "-W", "ignore", "-c", SCIMAP, table, out], check=True, stdout=subprocess.DEVNULL)
        scaled = pd.read_csv(out, float_precision="round_trip")
    theirs = scaled.pop("phenotype").to_numpy()
    workflow = read_workflow(table.with_name("phenotype_workflow.csv"))
    ours = np.asarray(assign_phenotypes(scaled.to_numpy(), list(scaled), workflow).phenotype)
    print(f"{table.parent.name}: {(ours == theirs).sum():,} of {len(ours):,} cells agree")
    pairs: dict[str, Counter[tuple[str, str]]] = {}
    for row in np.flatnonzero(ours != theirs):
        reason = explain(scaled.iloc[row], ours[row], theirs[row], workflow)
        pairs.setdefault(reason, Counter())[theirs[row], ours[row]] += 1
    for reason, counts in pairs.items():
        print(f"  {counts.total():,}: {reason}")
        for (their_name, our_name), cells in counts.most_common():
            print(f"    {cells:5,}  scimap {their_name}; stainwise {our_name}")


def cost(workflow: Workflow, cells: int) -> None:
    markers = workflow.markers
    values = np.random.default_rng(0).random((cells, len(markers)), np.float32)
    tracemalloc.start()
    start = time.process_time()
    assign_phenotypes(values, markers, workflow)
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    print(f"{cells:,} cells, {len(markers)} markers, {len(workflow.rules)} rules: ", end="")
    print(f"{seconds:.1f} CPU s, {peak / 1e6:.0f} MB beyond the input")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data")
    parser.add_argument("--scimap-python", type=Path, required=True)
    options = parser.parse_args()
    for folder, name in TABLES.items():
        compare(options.data / "tables" / folder / name, options.scimap_python)
    cost(read_workflow(options.data / "tables/cycif-30plex/phenotype_workflow.csv"), 10**7)
