"""What a few labels do: on simulated stains that mislead the built-in network, and on real channels.

Also, how an imported CSPOT model agrees with cspot's own scores.
Usage: python benchmarks/teach_accuracy.py WORK [--data DATA] [--seeds N] [--channels N]
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from stainwise.call.marker import call_marker
from stainwise.cspot.import_model import import_models
from stainwise.io.labels import write_labels
from stainwise.io.lut import read_lut
from stainwise.io.markers import Marker
from stainwise.io.raster import ArrayRaster
from stainwise.io.thumbnails import find_thumbnails, read_thumbnail
from stainwise.predict.stage import predict_and_score
from stainwise.sample import Sample, open_sample
from stainwise.simulate.detector import Detector, detect
from stainwise.simulate.layout import Architecture, lay_out
from stainwise.simulate.section import Microtome, Segmenter
from stainwise.simulate.stain import Background, Optics, Pattern, Stain
from stainwise.teach.choose import Choice
from stainwise.teach.split import MIN_OF_EACH_CLASS
from stainwise.teach.thumbnails import write_thumbnails
from stainwise.teach.train import Training, train_on_folders, train_on_sample
from stainwise.windows import Window

SIDE = 768
SURFACE = Pattern(membrane=1, cytoplasm=0.15)
# A fifth of the cells are positive and show the first pattern; a further 35 % show the second, at this brightness.
STAINS = {
    "nuclear when active, else in the cytoplasm": (Pattern(nucleus=1, cytoplasm=0.3), Pattern(cytoplasm=1), 1.0),
    "membrane, with a cross-reaction in other nuclei": (SURFACE, Pattern(nucleus=1, cytoplasm=0.4), 1.2),
    "bright cells count, dim ones do not": (Pattern(cytoplasm=1, spread=0.2), Pattern(cytoplasm=1, spread=0.2), 0.4),
    "granules, beside smooth autofluorescence": (
        Pattern(cytoplasm=1, nucleus=0.6, granules=1.0),
        Pattern(cytoplasm=1, nucleus=0.6, granules=0, patchiness=0.05),
        1.0,
    ),
}


def field(stain: str, seed: int) -> tuple[Sample, pd.Series]:
    rng, (true, decoy, brightness) = np.random.default_rng(seed), STAINS[stain]
    layout = lay_out(rng, (SIDE, SIDE), Architecture())
    section = Microtome(rng, layout, Segmenter()).cut(Window(0, 0, SIDE, SIDE))
    draw = rng.random(len(layout))
    light = Stain(rng, layout, draw < 0.2, true, Background(diffuse=0.1), Optics()).light(section)
    light += brightness * Stain(rng, layout, draw > 0.65, decoy, Background(diffuse=0), Optics()).light(section)
    image = ArrayRaster(detect(rng, light, Detector()).astype(np.uint16))
    sample = Sample("field", image, ArrayRaster(section.mask), [Marker("X", 0, "unknown")])
    return sample, pd.Series(draw < 0.2, np.arange(1, len(layout) + 1))


def f1(sample: Sample, truth: pd.Series, model: Path | None = None, labels: pd.Series | None = None) -> float:
    """Of the calls that `stainwise run` makes, on the cells of `truth`."""
    table = predict_and_score(sample, read_lut(), model=model, threads=1)
    given = None if labels is None else (np.searchsorted(table.ids, labels.index), labels.to_numpy())
    calls = pd.Series(call_marker(table.means[:, 0], table.scores[:, 0], labels=given).values > 0.5, table.ids)
    return f1_score(*truth.align(calls, join="inner"))


def save(path: Path, marker: str, labels: pd.Series) -> Path:
    write_labels(path, pd.DataFrame({"marker": marker, "CellID": labels.index, "positive": labels.to_numpy()}))
    return path


def simulated(work: Path, stain: str, seed: int) -> dict[str, float]:
    """Of the cells that `thumbnails` offers on one field, 40 get their true labels; another field is scored."""
    (taught, truth), other = field(stain, 2 * seed), field(stain, 2 * seed + 1)
    folder = work / f"{list(STAINS).index(stain)}-{seed}"
    write_thumbnails(taught, folder, read_lut(), Choice(), threads=1)
    offered = truth[[read_thumbnail(path).cell.cell_id for path in find_thumbnails([folder])["X"]]].sample(
        frac=1, random_state=0
    )
    offered = offered.iloc[offered.groupby(offered).cumcount().argsort(kind="stable")[:40]]  # 20 of each, if there are
    train_on_folders([folder], save(folder / "labels.csv", "X", offered), folder / "model.zip", Training(threads=1))
    return {"built-in": f1(*other), "fine-tuned": f1(*other, folder / "model.zip")}


def real(work: Path, folder: Path, channels: int, seeds: int) -> pd.DataFrame:
    """On the weakest channels, each half of the labelled cells teaches and the other half is scored."""
    known = {}
    for (name, marker), rows in pd.read_csv(folder / "labels.csv").groupby(["set", "marker"]):
        sample = open_sample(*(folder / name / file for file in ("image.ome.tif", "mask.tif", "markers.csv")))
        alone = replace(sample, markers=[each for each in sample.markers if each.name == marker])
        known[name, marker] = alone, rows.set_index("CellID")["positive"] == 1
    results = {}
    for name, marker in sorted(known, key=lambda key: f1(*known[key]))[:channels]:
        sample, truth = known[name, marker]
        for seed in range(seeds):
            half = truth.groupby(truth).sample(frac=0.5, random_state=seed)
            for turn, given in enumerate((half, truth.drop(half.index))):
                rest, model = truth.drop(given.index), work / "real.zip"
                if enough := min(given.sum(), (~given).sum()) >= MIN_OF_EACH_CLASS:
                    labels = save(work / "real.csv", marker, given)
                    train_on_sample(sample, labels, read_lut(), model, Training(threads=1))
                results[name, marker, f"{seed}{'ab'[turn]}"] = {
                    "labels": len(given),
                    "built-in": f1(sample, rest),
                    "--labels": f1(sample, rest, labels=given),
                    "fine-tuned": f1(sample, rest, model) if enough else np.nan,
                }
    return pd.DataFrame(results).T


def imported(work: Path, folder: Path) -> str:
    import_models(folder / "CD3D", work / "cspot.zip")
    sample = open_sample(folder / "image.tif", folder / "mask.tif", folder / "markers.csv")
    table = predict_and_score(sample, read_lut(), model=work / "cspot.zip", threads=1)
    theirs = pd.read_csv(folder / "image_cspotPredict.ome.csv", index_col="label")["CD3D"]
    ours = pd.Series(table.scores[:, 1], table.ids)
    return f"Imported CD3D: r = {ours.corr(theirs):.4f}, mean difference {(ours - theirs).abs().mean():.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--channels", type=int, default=3, help="how many of the weakest real channels")
    args = parser.parse_args()
    logging.getLogger("stainwise").setLevel(logging.ERROR)
    runs = {(stain, seed): simulated(args.work, stain, seed) for stain in STAINS for seed in range(args.seeds)}
    print(pd.DataFrame(runs).T.round(3).to_string(), flush=True)
    if args.data:
        scores = real(args.work, args.data / "cells", args.channels, args.seeds)
        print(scores.round(3).to_string(), scores.groupby(level=[0, 1]).mean().round(3).to_string(), sep="\n\n")
        print(imported(args.work, args.data / "cspot-model"))
