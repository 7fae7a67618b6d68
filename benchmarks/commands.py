"""The cost of each command, and of the Python API, on a real image and on a simulated slide.

Usage: python benchmarks/commands.py WORK [FOLDER ...]    (each holds image.ome.tif, mask.tif and markers.csv)
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from harness import Cost, dense_slide, inputs, measure, stainwise

API = """
import sys, stainwise
*files, out = sys.argv[1:]
cells = stainwise.call_markers(*files, threads=1)
stainwise.assign_types(cells)
stainwise.join_regions(cells)
stainwise.write_results(cells, out)
stainwise.write_report(cells, out + "/report.html", *files, threads=1)
"""


def costs(folder: Path, out: Path) -> Iterator[tuple[str, Cost]]:
    given, named = [*inputs(folder), "--threads", 1], ["--sample", "s", "--out", out]
    cells = ["--cells", out / "s.h5ad", "--out", out]
    commands = {
        "--help": [],
        "check": given,
        "predict": [*given, *named],
        "score": [*given, *named, "--maps", out / "s_probabilities.ome.tif"],
        "call": ["--table", out / "s_scores.csv", "--threads", 1, *named],
        "phenotype": cells,
        "join": cells,
        "report": [*given, *cells],
        "run": [*given, "--out", out / "run"],
    }
    for command, words in commands.items():
        yield command, stainwise(command, *words)
    yield "Python API", measure(sys.executable, "-c", API, *inputs(folder)[1::2], out / "api")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("folders", type=Path, nargs="*")
    args = parser.parse_args()
    table = {
        folder.name: {name: str(cost) for name, cost in costs(folder, args.work / "commands" / folder.name)}
        for folder in [*args.folders, dense_slide(args.work, 8192, 10)]
    }
    print(pd.DataFrame(table).to_string())
