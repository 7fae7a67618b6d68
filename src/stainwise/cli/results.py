"""`stainwise join`, `report`, `cohort`, `export` and `import-classes`: the commands that start from results."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from stainwise.cli import options

app = typer.Typer()

_Cells = Annotated[Path, Option(help="ID.h5ad, from `run` or one of its stages.")]


@app.command()
def join(
    cells: _Cells,
    out: options.OutDir,
    regions: options.Regions = None,
    distance_to: options.DistanceTo = None,
    lut: options.Lut = None,
) -> None:
    """Give each cell its region, and each region its cells."""
    from stainwise.anatomy.stage import join_file

    join_file(cells, out, regions=regions, lut=lut, distance_to=distance_to or ())


@app.command()
def report(
    out: options.OutDir,
    cells: Annotated[Path | None, Option(help="ID.h5ad, from `run` or one of its stages.")] = None,
    image: Annotated[Path | None, Option(help="The image, to show the regions over it.")] = None,
    mask: Annotated[Path | None, Option(help="With --image: the cell mask, to show example cells.")] = None,
    markers: options.Markers = None,
    regions: Annotated[
        Path | None, Option(help="Outlines to show; default: those that the cells were joined to.")
    ] = None,
    lut: options.Lut = None,
    sample: options.Sample = None,
    mask_plane: options.MaskPlane = None,
    threads: options.Threads = None,
) -> None:
    """Write ID_report.html, for cells, for regions or for both."""
    from stainwise.report.stage import report_files

    report_files(
        out,
        cells=cells,
        image=image,
        mask=mask,
        markers=markers,
        regions=regions,
        lut=lut,
        sample=sample,
        mask_plane=mask_plane,
        threads=threads,
    )


@app.command()
def cohort(
    samples: Annotated[
        list[Path], Argument(metavar="H5AD...", help="Each ID.h5ad; or, with no cells, ID_regions.geojson.")
    ],
    out: options.OutDir,
) -> None:
    """Merge samples, tabulate them, and report those that stand out."""
    from stainwise.cohort.stage import merge_samples

    merge_samples(samples, out)


@app.command()
def export(
    cells: _Cells,
    mask: options.Mask,
    out: options.OutDir,
    marker: Annotated[str | None, Option(help="Class the cells by their call for this marker, not by type.")] = None,
    mask_plane: options.MaskPlane = None,
    threads: options.Threads = None,
) -> None:
    """Write cell outlines, classes and measurements for QuPath, to ID_cells.geojson."""
    from stainwise.handoff.stage import export_file

    export_file(cells, mask, out, marker=marker, plane=mask_plane, threads=threads)


@app.command()
def import_classes(
    cells: _Cells,
    objects: Annotated[Path, Option(help="The cells from `export`, corrected in QuPath and saved as GeoJSON.")],
    out: Annotated[Path, Option(help="The labels file to write, or to add to.")],
    confirmed: Annotated[bool, Option("--all", help="Label every cell in the file, not only those changed.")] = False,
    phenotypes: options.Phenotypes = None,
    lut: options.Lut = None,
) -> None:
    """Turn classes that were corrected in QuPath into labels."""
    from stainwise.handoff.stage import import_file

    import_file(cells, objects, out, phenotypes=phenotypes, lut=lut, confirmed=confirmed)
