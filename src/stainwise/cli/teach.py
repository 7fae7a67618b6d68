"""`stainwise thumbnails`, `curate` and `train`, and the way from and to CSPOT."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from stainwise.cli import options
from stainwise.errors import InputError

app = typer.Typer()

Only = Annotated[list[str] | None, Option("--marker", help="Only this marker; may be repeated.")]
ModelOut = Annotated[Path, Option("--out", help="The model's file, such as model.zip.")]


class By(StrEnum):
    mixed = "mixed"
    bands = "bands"
    doubt = "doubt"


@app.command()
def thumbnails(
    image: options.Image,
    mask: options.Mask,
    out: Annotated[Path, Option(help="Folder for the thumbnails; several samples may share one.")],
    markers: options.Markers = None,
    marker: Only = None,
    labels: Annotated[Path | None, Option(help="Cut exactly these cells, already sorted.")] = None,
    table: Annotated[Path | None, Option(help="ID_scores.csv, to save scoring again; or a cell table.")] = None,
    by: Annotated[By, Option(help="Choose by intensity bands, by the network's doubt, or by both.")] = By.mixed,
    count: Annotated[int, Option(min=2, max=4000, help="Cells for each marker.")] = 100,
    percentiles: Annotated[
        tuple[float, float, float, float], Option(help="The bands of negative and positive cells.")
    ] = (2, 12, 88, 98),
    sparse: Annotated[bool, Option("--sparse", help="Only positive cells with few positive neighbours.")] = False,
    max_neighbours: Annotated[int | None, Option(min=0, help="As --sparse, with this limit.")] = None,
    size: Annotated[int, Option(min=32, max=256, help="Pixels a side of each picture.")] = 64,
    model: options.Model = None,
    lut: options.Lut = None,
    sample: options.Sample = None,
    mask_plane: options.MaskPlane = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Cut pictures of cells to label, or of cells that have a label."""
    from stainwise.io.lut import read_lut
    from stainwise.sample import open_sample
    from stainwise.teach.choose import Choice
    from stainwise.teach.thumbnails import write_thumbnails

    opened = open_sample(image, mask, markers, sample, mask_plane)
    choice = Choice(by, count, percentiles, sparse, max_neighbours, size, seed)
    write_thumbnails(
        opened, out, read_lut(lut), choice, only=marker or (), labels=labels, table=table, model=model, threads=threads
    )


@app.command()
def curate(
    thumbnails: Annotated[list[Path], Option(help="Folder from `thumbnails`; may be repeated.")],
    out: Annotated[Path, Option(help="The page's file.")] = Path("curate.html"),
    marker: Only = None,
    labels: Annotated[Path | None, Option(help="Earlier labels, to go on from.")] = None,
) -> None:
    """Write a page on which to label thumbnails and save labels.csv. It needs no server."""
    from stainwise.teach.curate import write_page

    write_page(thumbnails, out, only=marker or (), labels=labels)


@app.command()
def train(
    out: ModelOut,
    thumbnails: Annotated[list[Path] | None, Option(help="Ours or CSPOT's folder; may be repeated.")] = None,
    labels: Annotated[Path | None, Option(help="Train on these cells; default: as the folders are sorted.")] = None,
    image: Annotated[Path | None, Option(help="With --mask and --labels, in place of --thumbnails.")] = None,
    mask: Annotated[Path | None, Option(help="Cell mask of --image.")] = None,
    markers: options.Markers = None,
    marker: Only = None,
    scratch: Annotated[bool, Option("--from-scratch", help="Do not start from the built-in network.")] = False,
    steps: Annotated[int | None, Option(min=2, help="Batches of 16; default: 200, or 2000 from scratch.")] = None,
    keep: Annotated[Path | None, Option(help="An earlier model, whose other markers are carried over.")] = None,
    lut: options.Lut = None,
    sample: Annotated[str | None, Option(help="Name of --image in the labels; default: the image's name.")] = None,
    mask_plane: options.MaskPlane = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Train a network for each marker that has labels or sorted thumbnails."""
    from stainwise.io.lut import read_lut
    from stainwise.sample import open_sample
    from stainwise.teach.train import Training, train_on_folders, train_on_sample

    training = Training(marker or (), scratch, steps, keep, seed, threads)
    if thumbnails and not image and not mask:
        train_on_folders(thumbnails, labels, out, training)
    elif image and mask and labels and not thumbnails:
        train_on_sample(open_sample(image, mask, markers, sample, mask_plane), labels, read_lut(lut), out, training)
    else:
        raise InputError("give either --thumbnails, or all of --image, --mask and --labels")


@app.command()
def import_model(
    folder: Annotated[Path, Argument(help="A CSPOT model's folder, or a folder of such folders.")], out: ModelOut
) -> None:
    """Convert CSPOT's models into one model file."""
    from stainwise.cspot.import_model import import_models

    import_models(folder, out)


@app.command()
def export_cspot(cells: Annotated[Path, Option(help="ID.h5ad from `run` or `call`.")], out: options.OutDir) -> None:
    """Write a sample's results with CSPOT's h5ad keys and CSV files."""
    from stainwise.cspot.export import export_results

    export_results(cells, out)
