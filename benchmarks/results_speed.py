"""The cost of join, report, export and cohort on a million cells, and of the join and report within a run.

python benchmarks/results_speed.py WORK [join] [report] [run] [export] [cohort]
"""

import multiprocessing
import os
import sys
import time
from pathlib import Path

import harness
import numpy as np
import pandas as pd
import shapely
import tifffile
from anndata import AnnData
from harness import FIELD, Cost, dense_slide, inputs

from stainwise.anatomy.stage import join_cells, write_anatomy
from stainwise.io.anatomy import forget_anatomy
from stainwise.io.lut import read_lut
from stainwise.io.polygons import Region, write_geojson
from stainwise.io.results import read_results, write_h5ad
from stainwise.io.tiled_tiff import tiled_tiff
from stainwise.report.sample import Pixels, write_sample_report
from stainwise.sample import open_sample
from stainwise.windows import tile_windows

COPIES = 7  # fields a side, enough for a million cells


def stainwise(*words: object) -> Cost:
    """Started from a fresh process, because a child's peak memory counts its parent's."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(harness.stainwise, words)


def field_results(work: Path) -> AnnData:
    dense_slide(work, FIELD, 1)
    if not (work / "field.h5ad").exists():
        stainwise("run", *inputs(work / "field"), "--sample", "field", "--threads", 1, "--out", work)
    cells = read_results(work / "field.h5ad")
    forget_anatomy(cells)
    return cells


def repeated(work: Path, copies: int, markers: int, name: str = "big") -> AnnData:
    """The field's results, laid out as `dense_slide` lays out its pixels, with markers repeated under new names."""
    field, step = field_results(work), int(tifffile.imread(work / "field" / "mask.tif").max())
    copy, rows = np.divmod(np.arange(min(field.n_obs * copies**2, 10**6)), field.n_obs)
    columns = np.arange(markers) % field.n_vars
    obs, var = field.obs.iloc[rows].copy(), field.var.iloc[columns]
    obs["CellID"] += copy * step
    obs["X_centroid"] += copy % copies * FIELD
    obs["Y_centroid"] += copy // copies * FIELD
    obs.index = [f"{name}_{cell}" for cell in obs["CellID"].tolist()]
    var.index = [*field.var_names, *(f"M{number}" for number in range(field.n_vars, markers))]

    def grown(values: np.ndarray) -> np.ndarray:
        return values[:, columns][rows]

    return AnnData(
        grown(field.X),
        obs,
        var,
        {**field.uns, "stainwise": {**field.uns["stainwise"], "sample": name}},
        layers={layer: grown(values) for layer, values in field.layers.items()},
        raw={"X": grown(field.raw.X), "var": var[[]]},
    )


def join(work: Path) -> None:
    cells, rng = repeated(work, COPIES, 11), np.random.default_rng(0)
    write_h5ad(work / "big.h5ad", cells)
    pitch = COPIES * FIELD / 100
    centres = shapely.points((np.mgrid[:100, :100].reshape(2, -1).T + rng.random((10_000, 2))) * pitch)
    shapes = shapely.buffer(centres, rng.uniform(0.2, 0.7, 10_000) * pitch, quad_segs=10)
    write_geojson(work / "given.geojson", [Region(f"kind {n % 5}", shape) for n, shape in enumerate(shapes)])
    words = "join", "--cells", work / "big.h5ad", "--out", work / "joined"
    print(f"join, {cells.n_obs:,} cells, 10,000 regions:", stainwise(*words, "--regions", work / "given.geojson"))
    print(f"join, {cells.n_obs:,} cells, finding areas:", stainwise(*words))


def report(work: Path) -> None:
    """Forty channels are links to two files, each opened and decoded separately."""
    cells, side, image = repeated(work, COPIES, 40), COPIES * FIELD, work / "channels"
    join_cells(cells, None, read_lut())
    write_h5ad(work / "wide.h5ad", cells)
    slide = dense_slide(work, side, 1)
    if not image.exists():
        for channel, pixels in enumerate(tifffile.imread(work / "field" / "image.ome.tif")[:2]):
            with tiled_tiff(image / f"{channel:02}.tif", (side, side), [""], np.uint16) as plane:
                for window in tile_windows((side, side), FIELD):
                    plane.put(0, window, pixels)
        for channel in range(2, 40):
            os.link(image / "01.tif", image / f"{channel:02}.tif")
    pd.DataFrame({"marker_name": cells.var_names}).to_csv(work / "wide.csv", index=False)
    pixels = "--image", image, "--mask", slide / "mask.tif", "--markers", work / "wide.csv"
    cost = stainwise("report", "--cells", work / "wide.h5ad", *pixels, "--threads", 1, "--out", work)
    print(
        f"report, {cells.n_obs:,} cells, 40 markers: {cost}, {(work / 'big_report.html').stat().st_size / 1e6:.1f} MB"
    )


def run(work: Path) -> None:
    cells, slide = repeated(work, 4, 11)[:, 1:].copy(), dense_slide(work, 4 * FIELD, 10)
    cells.raw = AnnData(cells.raw.X[:, 1:].copy(), var=cells.var[[]])
    sample, lut = open_sample(slide / "image.ome.tif", slide / "mask.tif", slide / "markers.csv"), read_lut()
    start = time.process_time()
    join_cells(cells, None, lut)
    write_anatomy(cells, work, None)
    joined = time.process_time()
    write_sample_report(cells, work / "run_report.html", Pixels(sample.image, sample.mask, sample.markers), lut, 1)
    reported = time.process_time()
    print(f"within a run, {cells.n_obs:,} cells: join {joined - start:.2f}, report {reported - joined:.2f} CPU s")


def export(work: Path) -> None:
    cells, slide = repeated(work, 2, 11), dense_slide(work, 2 * FIELD, 1)
    write_h5ad(work / "part.h5ad", cells)
    cost = stainwise(
        "export", "--cells", work / "part.h5ad", "--mask", slide / "mask.tif", "--threads", 1, "--out", work
    )
    print(f"export, {cells.n_obs:,} cells: {cost}, {(work / 'big_cells.geojson').stat().st_size / 1e6:.0f} MB")


def cohort(work: Path) -> None:
    cells, paths = repeated(work, 2, 11), [work / f"sample{number}.h5ad" for number in range(32)]
    for path in paths:
        cells.uns["stainwise"]["sample"] = path.stem
        write_h5ad(path, cells)
    for count in (4, 32):
        print(f"cohort, {count} samples of {cells.n_obs:,} cells:", stainwise("cohort", *paths[:count], "--out", work))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (join, report, run, export, cohort)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
