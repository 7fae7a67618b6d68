"""The share of simulated cells that `stainwise run`, given only image and mask, puts in their true region.

python benchmarks/results_regions.py WORK
"""

import sys
from pathlib import Path

from harness import stainwise

from stainwise.demo import share_in_true_region
from stainwise.io.results import read_results

SEEDS = (101, 102, 103)

if __name__ == "__main__":
    for kind in ("mild", "hard"):
        for seed in SEEDS:
            folder = Path(sys.argv[1]) / f"{kind}-{seed}"
            stainwise("simulate", "--size", 1280, "--condition", kind, "--seed", seed, "--out", folder)
            pixels = "--image", folder / "image.ome.tif", "--mask", folder / "mask.tif"
            stainwise("run", *pixels, "--sample", "s", "--threads", 1, "--out", folder)
            cells = read_results(folder / "s.h5ad")
            print(
                f"{kind}, seed {seed}: {share_in_true_region(cells, folder / 'truth.csv'):.1%} of {cells.n_obs:,} cells"
            )
