"""Many small samples through Nextflow: what each costs beyond one `stainwise run`.

python benchmarks/pipeline_overhead.py SCRATCH_FOLDER [--samples 100] [NEXTFLOW OPTIONS, such as -stub]
"""

import argparse
import resource
import subprocess
import time
from pathlib import Path

import pandas as pd

from stainwise.simulate.stage import write_slide

FILES = {"image": "image.ome.tif", "mask": "mask.tif", "markers": "markers.csv"}


def timed(command: list[str | Path], folder: Path) -> tuple[float, float]:
    """CPU seconds, children included, and seconds on the clock."""
    before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, time.monotonic() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--samples", type=int, default=100)
    options, more = parser.parse_known_args()
    folder, names = options.folder, [f"s{number}" for number in range(options.samples)]
    for seed, name in enumerate(names):
        write_slide(folder / name, shape=(192, 192), markers=3, seed=seed, threads=1)
    rows = [{"sample": name} | {column: f"{name}/{file}" for column, file in FILES.items()} for name in names]
    pd.DataFrame(rows).to_csv(folder / "samples.csv", index=False)

    inputs = [f"--{column}=s0/{file}" for column, file in FILES.items()]
    alone, _ = timed(["stainwise", "run", *inputs, "--threads=1", "--out=alone"], folder)
    pipeline = Path(__file__).resolve().parents[1]
    cpu, wall = timed(["nextflow", "run", pipeline, "--input", "samples.csv", "--max_cpus", "1", *more], folder)
    tasks = pd.read_csv(folder / "results/pipeline_info/trace.tsv", sep="\t")
    reports = len(list((folder / "results").glob("*_report.html")))
    print(f"{reports} of {len(names)} samples finished, in {len(tasks)} tasks, {cpu:.0f} CPU s and {wall:.0f} s")
    print(f"CPU s per sample: {cpu / len(names):.1f} in the pipeline, {alone:.1f} in `stainwise run`")


if __name__ == "__main__":
    main()
