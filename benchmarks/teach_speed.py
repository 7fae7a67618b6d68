"""The cost of training, and held-out IoU from scratch on 400 of CSPOT's kind of thumbnails, beside cspot itself.

Usage: python benchmarks/teach_speed.py WORK [--cspot-python CSPOT_ENV/bin/python]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from harness import inputs, measure, stainwise
from scipy.special import expit

from stainwise.io.cell_model import read_cell_model
from stainwise.io.raster import ArrayRaster
from stainwise.network.session import Session
from stainwise.predict.census import take_census
from stainwise.simulate.stage import write_slide
from stainwise.teach.assess import assess
from stainwise.teach.gather import list_thumbnails, read_marker
from stainwise.teach.lesson import prepare_lesson

CSPOT = """
import glob, sys
# cspot pairs pictures with masks by their place in two unsorted listings; it is timed with that fault mended.
listing = glob.glob
glob.glob = lambda *words, **options: sorted(listing(*words, **options))
import cspot
cspot.csTrain(sys.argv[1] + "/TrainingData", sys.argv[1])
"""


def sort_as_for_cspot(field: Path, out: Path) -> None:
    """200 of each kind, on CSPOT's scale. As there, a negative thumbnail holds no positive cell anywhere."""
    channel, mask = tifffile.imread(field / "image.ome.tif", key=2), tifffile.imread(field / "mask.tif")
    pixels = (channel / channel.max() * 255).astype(np.uint8)
    truth, census = pd.read_csv(field / "truth.csv", index_col="CellID")["CD3"], take_census(ArrayRaster(mask))
    stained, counts = np.isin(mask, truth.index[truth == 1]), {"TruePos": 0, "TrueNeg": 0}
    for row in np.random.default_rng(0).permutation(len(census.ids)):
        top, left = int(census.y[row]) - 32, int(census.x[row]) - 32
        window = np.s_[max(top, 0) : top + 64, max(left, 0) : left + 64]
        side = "TruePos" if truth.get(census.ids[row]) == 1 else "" if stained[window].any() else "TrueNeg"
        if side and pixels[window].shape == (64, 64) and counts[side] < 200:
            counts[side] += 1
            (out / side).mkdir(parents=True, exist_ok=True)
            tifffile.imwrite(out / side / f"CD3_field_{row}.tif", pixels[window])


def run_cspot(work: Path, python: Path) -> None:
    """On the split and the Otsu masks that stainwise uses."""
    thumbnails = read_marker(list_thumbnails([work / "sorted"])["CD3"])
    lesson = prepare_lesson("CD3", thumbnails, seed=0)
    for part in ("training", "validation", "test"):
        (folder := work / "TrainingData" / "CD3" / part).mkdir(parents=True, exist_ok=True)
        for row in getattr(lesson.split, part):
            tifffile.imwrite(folder / f"{row}_img.tif", thumbnails[row].picture)
            tifffile.imwrite(folder / f"{row}_mask.tif", lesson.examples[row].target.astype(np.uint8) + 1)
    print("cspot, imports alone:", measure(python, "-c", "import cspot"))
    print("cspot, 100 epochs:", measure(python, "-c", CSPOT, work))
    stainwise("import-model", work / "CSPOT" / "cspotModel", "--out", work / "cspot.zip")
    network, test = Session(read_cell_model(work / "cspot.zip")[0].graph), lesson.split.test
    logits = np.stack([network(thumbnails[row].picture[np.newaxis].astype(np.float32))[0] for row in test])
    held_out = [lesson.examples[row] for row in test], lesson.positive[test]
    best = max(assess(expit(logits - cut), *held_out).iou for cut in np.arange(-3, 6, 0.25))
    print(f"  {assess(expit(logits), *held_out)}; IoU {best} at the best threshold, knowing the answer")


def run_stainwise(work: Path) -> None:
    truth = pd.read_csv(work / "field" / "truth.csv").rename(columns={"CD3": "positive"}).assign(marker="CD3")
    cases = {"from scratch, CSPOT's 400 thumbnails": ["--thumbnails", work / "sorted"]}
    for count in (40, 400):
        labels = work / f"labels{count}.csv"
        truth.groupby("positive").sample(count // 2, random_state=0)[["marker", "CellID", "positive"]].to_csv(labels)
        cases[f"fine-tuning, {count} labels"] = [*inputs(work / "field"), "--labels", labels]
    cases["from scratch, 400 labels"] = [*inputs(work / "field"), "--labels", labels, "--from-scratch"]
    for name, words in cases.items():
        cost = stainwise("train", *words, "--threads", 1, "--out", work / "model.zip")
        facts = read_cell_model(work / "model.zip")[0].provenance
        print(f"stainwise, {name}: {cost}\n  {facts['held_out']} on {facts['split'][2]} thumbnails", flush=True)


def prepare(work: Path) -> None:
    write_slide(work / "field", shape=(3072, 3072), markers=2, seed=5, threads=1)
    sort_as_for_cspot(work / "field", work / "sorted" / "CD3")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--cspot-python", type=Path)
    args = parser.parse_args()
    prepare(args.work)
    run_stainwise(args.work)
    if args.cspot_python:
        run_cspot(args.work, args.cspot_python)
