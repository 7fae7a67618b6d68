"""Accuracy on simulated tissue with seeds that the network was not trained on.

Usage: python benchmarks/accuracy_simulated.py [--seed N] [--only slides rare status]
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from steps import f1_by_step

from stainwise.call.marker import call_marker
from stainwise.evaluate.cells import evaluate_cells
from stainwise.io.lut import read_lut
from stainwise.io.markers import Marker
from stainwise.io.raster import ArrayRaster
from stainwise.predict.stage import predict_and_score
from stainwise.run import Extras, run_sample
from stainwise.sample import Sample, open_sample
from stainwise.simulate import panel
from stainwise.simulate.detector import Detector, detect
from stainwise.simulate.layout import Architecture, lay_out
from stainwise.simulate.section import Microtome, Segmenter
from stainwise.simulate.stage import write_slide
from stainwise.simulate.stain import Stain
from stainwise.simulate.variety import Variety
from stainwise.windows import Window

SLIDES = 5
MARKERS = ("CD3", "CD8", "CD20", "FOXP3", "Ki67", "CD68", "SMA", "CD11c", "ECAD", "CD31")


def slides(seed: int) -> None:
    """Slides differ much in how their faults and their positive cells meet, so each condition gets several."""
    rows = {(name, each): slide(name, each) for name in panel.CONDITIONS for each in range(seed, seed + SLIDES)}
    print(pd.DataFrame(rows).T.groupby(level=0, sort=False).agg(["mean", "min", "max"]).T.round(3).to_string())


def slide(condition: str, seed: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        write_slide(work, shape=(1536, 1536), condition=condition, seed=seed)
        sample = open_sample(work / "image.ome.tif", work / "mask.tif", name="s")
        cells = run_sample(sample, work / "out", Extras(phenotypes=work / "phenotypes.csv"))
        report = evaluate_cells(work / "out" / "s_cells.csv", work / "truth.csv")
        truth = pd.read_csv(work / "truth.csv")
    live = [marker for marker in cells.var_names if marker in truth and truth[marker].any()]
    columns = [cells.var_names.get_loc(marker) for marker in live]
    steps = pd.DataFrame(
        f1_by_step(cells.raw.X[:, column], cells.layers["score"][:, column], truth[marker].to_numpy())
        for marker, column in zip(live, columns, strict=True)
    )
    return steps.mean().to_dict() | {
        "cell-type F1": report.mean_f1("phenotype"),
        "share called in the dead channel": cells.var["positive_fraction"]["CD15"],
        "calibration error": calibration_error(cells.layers["probability"][:, columns], truth[live].to_numpy()),
    }


def calibration_error(probability: np.ndarray, truth: np.ndarray) -> float:
    """The mean gap between stated and observed probability, over cells, in ten bins."""
    bins = np.minimum(probability.ravel() * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, probability.ravel() - truth.ravel())).sum() / bins.size)


def stained(seed: list[int], side: int, condition: str, counts: list[int]) -> Iterator[tuple[object, np.ndarray]]:
    """For each marker of the panel, its calls on one tissue where so many cells, picked at random, are positive."""
    rng = np.random.default_rng(seed)
    layout = lay_out(rng, (side, side), Architecture())
    section = Microtome(rng, layout, Segmenter()).cut(Window(0, 0, side, side))
    outlined = np.unique(section.mask)[1:] - 1
    planes, truths = [], []
    for marker, count in zip(MARKERS, counts, strict=True):
        positive = np.isin(np.arange(len(layout)), rng.choice(outlined, min(count, len(outlined)), replace=False))
        light = Stain(rng, layout, positive, panel.PATTERNS[marker], *panel.CONDITIONS[condition]).light(section)
        planes.append(detect(rng, light, Detector()))
        truths.append(positive[outlined])
    yield from zip(called(planes, section.mask, [None] * len(planes)), truths, strict=True)


def called(planes: list[np.ndarray], mask: np.ndarray, compartments: list[str | None]) -> list:
    markers = [Marker(MARKERS[index], index, compartment) for index, compartment in enumerate(compartments)]
    table = predict_and_score(Sample("s", ArrayRaster(np.stack(planes)), ArrayRaster(mask), markers), read_lut())
    return [call_marker(means, scores) for means, scores in zip(table.means.T, table.scores.T, strict=True)]


def rare(seed: int) -> None:
    for condition in ("mild", "uneven"):
        results = list(stained([seed, 1], 1580, condition, [20] * len(MARKERS)))
        scores = [f1_score(truth, calls.values > 0.5) for calls, truth in results]
        print(f"{condition}, 20 positive of {len(results[0][1]):,}: F1 {np.mean(scores):.3f}, worst {min(scores):.2f}")


def status(seed: int) -> None:
    """Half the channels are dead; in the others, 1 to 95 % of about 1,000 cells are positive."""
    rows, rng = [], np.random.default_rng([seed, 2])
    for tissue in range(30):
        condition = list(panel.CONDITIONS)[tissue % 3]
        counts = np.exp(rng.uniform(np.log(10), np.log(950), len(MARKERS))) * (rng.random(len(MARKERS)) < 0.5)
        for calls, truth in stained([seed, 3, tissue], 512, condition, counts.astype(int).tolist()):
            rows.append((condition, truth.any(), calls.verdict.status))
    for tissue in range(15):
        rows += [("training range", *pair) for pair in random_channels([seed, 4, tissue])]
    frame = pd.DataFrame(rows, columns=["condition", "present", "status"])
    frame["right"] = frame["status"] == np.where(frame["present"], "present", "absent")
    print(pd.crosstab([frame["condition"], frame["present"]], frame["status"]))
    panel_rows = frame[frame["condition"] != "training range"]
    print(f"right in {panel_rows['right'].sum()} of {len(panel_rows)} channels of the three conditions")


def random_channels(seed: list[int]) -> Iterator[tuple[bool, str]]:
    """Stains drawn from the whole range of the training, some of them too weak for any eye."""
    rng = np.random.default_rng(seed)
    variety = Variety(rng)
    layout = lay_out(rng, (512, 512), variety.architecture(14))
    section = Microtome(rng, layout, variety.segmenter()).cut(Window(0, 0, 512, 512))
    compartments, shares, planes = [], [0, 0, 0, *np.exp(rng.uniform(np.log(0.02), 0, 3)) * 0.95], []
    for share in shares:
        compartments.append(variety.compartment())
        ions, pattern = variety.counts_ions(), variety.pattern(compartments[-1], present=share > 0)
        background = variety.background(compartments[-1], present=share > 0, ions=ions)
        detector = variety.detector(170, background.diffuse + background.sticky, ions=ions)
        stain = Stain(rng, layout, variety.positive(layout, share), pattern, background, variety.optics())
        planes.append(detect(rng, stain.light(section), detector))
    for share, calls in zip(shares, called(planes, section.mask, compartments), strict=True):
        yield share > 0, calls.verdict.status


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--only", nargs="+", default=["slides", "rare", "status"])
    args = parser.parse_args()
    for part in (slides, rare, status):
        if part.__name__ in args.only:
            part(args.seed)
