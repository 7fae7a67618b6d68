"""Time and peak memory on whole slides and on very large tables.

Usage: python benchmarks/scale.py WORK [--slides SIDExMARKERS ...] [--tables CELLSxMARKERS ...]
"""

import argparse
from pathlib import Path

import numpy as np
from harness import FIELD, dense_slide, inputs, stainwise

from stainwise.io.table import CellTable, read_table, write_table

FURTHER_MARKERS = ["CD4", "CD11c", "CD31", "CD163", "CD56", "CD21", "PD1", "CD57", "CD34", "Vimentin"]


def large_table(work: Path, cells: int, markers: int) -> Path:
    """The scores of the simulated field, drawn again and again with 5 % jitter."""
    path, field = work / f"table-{cells}-{markers}.csv", dense_slide(work, FIELD, 10)
    if path.exists():
        return path
    stainwise("predict", *inputs(field), "--out", field)
    stainwise("score", *inputs(field), "--maps", field / "image_probabilities.ome.tif", "--out", field)
    small, rng = read_table(field / "image_scores.csv"), np.random.default_rng(0)
    rows = rng.integers(len(small.ids), size=cells)
    means, scores = (np.empty((cells, markers), np.float32, order="F") for _ in range(2))
    for column in range(markers):
        for large, values in ((means, small.means), (scores, small.scores)):
            large[:, column] = values[rows, column % 10] * (1 + 0.05 * rng.standard_normal(cells, np.float32))
    names = [*small.markers, *FURTHER_MARKERS][:markers]
    obs = small.obs.iloc[rows].reset_index(drop=True)
    write_table(path, CellTable(np.arange(1, cells + 1), names, means, scores.clip(0, 1, out=scores), obs))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--slides", nargs="*", default=["16384x10", "32768x4"])
    parser.add_argument("--tables", nargs="*", default=["1000000x10", "10000000x20"])
    args = parser.parse_args()
    out = args.work / "results"
    for size in args.slides:
        side, markers = map(int, size.split("x"))
        cost = stainwise("run", *inputs(dense_slide(args.work, side, markers)), "--out", out)
        print(f"run, {size}: {cost}, {cost.cpu / (side**2 * markers / 1e6):.4f} CPU s a megapixel and marker")
    for size in args.tables:
        table = large_table(args.work, *map(int, size.split("x")))
        print(f"call, {size}: {stainwise('call', '--table', table, '--sample', 's', '--out', out)}")
        print(f"phenotype, {size}: {stainwise('phenotype', '--cells', out / 's.h5ad', '--out', out)}")


if __name__ == "__main__":
    main()
