"""`stainwise run`, and its stages `predict`, `score` and `call`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from stainwise.cli import options

app = typer.Typer()


class Statistic(StrEnum):
    mean = "mean"
    median = "median"


@app.command()
def run(
    image: options.Image,
    mask: options.Mask,
    out: options.OutDir,
    markers: options.Markers = None,
    table: options.Table = None,
    phenotypes: options.Phenotypes = None,
    model: options.Model = None,
    gates: options.Gates = None,
    labels: options.Labels = None,
    regions: options.Regions = None,
    distance_to: options.DistanceTo = None,
    lut: options.Lut = None,
    sample: options.Sample = None,
    mask_plane: options.MaskPlane = None,
    maps: Annotated[bool, Option("--maps", help="Also write the probability maps.")] = False,
    tile: options.Tile = None,
    threads: options.Threads = None,
) -> None:
    """Call the markers, type the cells, find their regions and write the report, for one sample."""
    from stainwise.run import Extras, run_sample
    from stainwise.sample import open_sample

    extras = Extras(
        table=table, phenotypes=phenotypes, model=model, gates=gates, labels=labels, lut=lut, regions=regions
    )
    opened = open_sample(image, mask, markers, sample, mask_plane)
    run_sample(opened, out, extras, distance_to=distance_to or (), keep_maps=maps, tile=tile, threads=threads)


@app.command()
def predict(
    image: options.Image,
    mask: options.Mask,
    out: options.OutDir,
    markers: options.Markers = None,
    model: options.Model = None,
    lut: options.Lut = None,
    sample: options.Sample = None,
    mask_plane: options.MaskPlane = None,
    tile: options.Tile = None,
    threads: options.Threads = None,
) -> None:
    """Write each marker's probability map, to ID_probabilities.ome.tif."""
    from stainwise.predict.stage import write_maps
    from stainwise.sample import open_sample

    write_maps(open_sample(image, mask, markers, sample, mask_plane), out, model, lut, tile=tile, threads=threads)


@app.command()
def score(
    image: options.Image,
    mask: options.Mask,
    maps: Annotated[Path, Option(help="Probability maps, from `predict` or from CSPOT.")],
    out: options.OutDir,
    markers: options.Markers = None,
    table: options.Table = None,
    statistic: Annotated[Statistic | None, Option(help="Of the map over a cell; default: the model's own.")] = None,
    sample: options.Sample = None,
    mask_plane: options.MaskPlane = None,
    tile: options.Tile = None,
    threads: options.Threads = None,
) -> None:
    """Write each cell's mean intensities and scores, to ID_scores.csv."""
    from stainwise.predict.rescore import write_scores
    from stainwise.sample import open_sample

    opened = open_sample(image, mask, markers, sample, mask_plane)
    write_scores(opened, maps, out, table=table, statistic=statistic, tile=tile, threads=threads)


@app.command()
def call(
    table: Annotated[Path, Option(help="ID_scores.csv from `score`, or a table of mean intensities alone.")],
    out: options.OutDir,
    markers: Annotated[Path | None, Option(help="Marker sheet naming the columns to call; default: all.")] = None,
    scores: Annotated[Path | None, Option(help="CSPOT's score CSV, joined to the table on CellID.")] = None,
    gates: options.Gates = None,
    labels: options.Labels = None,
    lut: options.Lut = None,
    sample: options.Sample = None,
    threads: options.Threads = None,
) -> None:
    """Decide which cells are positive for each marker."""
    from stainwise.call.stage import call_table

    call_table(
        table, out, sample=sample, markers=markers, scores=scores, gates=gates, labels=labels, lut=lut, threads=threads
    )
