"""`stainwise regions`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from stainwise.cli import options
from stainwise.errors import InputError

app = typer.Typer()
_regions = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Outline and name anatomical structures.")
app.add_typer(_regions, name="regions")

_Image = Annotated[Path, Option(help="An RGB composite, or a multichannel image with named channels.")]
_Metadata = Annotated[Path, Option(help="metadata.json: the probes and their colours, the age, the magnification.")]
_Settings = Annotated[Path | None, Option(help="JSON of stages and colour classes; default: from the ontology.")]
_Terms = Annotated[
    list[str] | None,
    Option("--term", metavar="LABEL=STRUCTURE", help="Map a label to one of the ontology's structures; repeatable."),
]


def _mapping(terms: list[str] | None) -> dict[str, str]:
    for term in terms or []:
        if "=" not in term:
            raise InputError(f"--term {term!r} has no =; write it like 'bronchial artery=blood vessel'")
    return {label.strip(): term.strip() for label, term in (each.rsplit("=", 1) for each in terms or [])}


@_regions.command()
def train(
    images: Annotated[Path, Option(help="Folder of images, regions.json or GeoJSON, and metadata.json.")],
    out: Annotated[Path, Option(help="The model file to write.")],
    lut: options.Lut = None,
    markers: options.Markers = None,
    settings: _Settings = None,
    terms: _Terms = None,
    steps: Annotated[int, Option(min=2, help="Training steps of the network.")] = 2400,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Learn to outline and name structures from outlined images."""
    from stainwise.regions.train import train_regions

    train_regions(
        images,
        out,
        lut=lut,
        markers=markers,
        settings=settings,
        terms=_mapping(terms),
        steps=steps,
        seed=seed,
        threads=threads,
    )


@_regions.command()
def find(
    image: _Image,
    metadata: _Metadata,
    out: options.OutDir,
    model: Annotated[Path | None, Option(help="From `regions train`. Without it, regions are unnamed.")] = None,
    lut: options.Lut = None,
    markers: options.Markers = None,
    settings: _Settings = None,
    reference: Annotated[Path | None, Option(help="With no model: an image whose colours to match.")] = None,
    terms: _Terms = None,
    min_probability: Annotated[float, Option(min=0, max=1, help="The least probability that is reported.")] = 0.4,
    cells: Annotated[bool, Option("--cells", help="Also outline the cells within the structures.")] = False,
    sample: options.Sample = None,
    threads: options.Threads = None,
) -> None:
    """Outline and name the structures in an image."""
    from stainwise.regions.stage import find_regions

    find_regions(
        image,
        metadata,
        out,
        model=model,
        lut=lut,
        markers=markers,
        settings=settings,
        reference=reference,
        terms=_mapping(terms),
        min_probability=min_probability,
        cells=cells,
        sample=sample,
        threads=threads,
    )


@_regions.command()
def cells(
    image: _Image,
    metadata: _Metadata,
    regions: Annotated[Path, Option(help="The structures: GeoJSON, or a regions.json that lists this image.")],
    out: options.OutDir,
    lut: options.Lut = None,
    markers: options.Markers = None,
    sample: options.Sample = None,
    threads: options.Threads = None,
) -> None:
    """Outline and name the cells within given structures."""
    from stainwise.regions.stage import find_cells

    find_cells(image, metadata, regions, out, lut=lut, markers=markers, sample=sample, threads=threads)
