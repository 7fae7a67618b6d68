"""`stainwise check`, `samples` and `mcmicro`: the commands that pipelines call."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from stainwise.cli import options
from stainwise.errors import InputError

app = typer.Typer()


@app.command()
def check(
    image: options.Image,
    mask: Annotated[Path | None, Option(help="Cell mask; leave it out to check for regions alone.")] = None,
    markers: options.Markers = None,
    table: options.Table = None,
    metadata: Annotated[Path | None, Option(help="metadata.json, as for `regions find`.")] = None,
    regions: Annotated[Path | None, Option(help="Outlined regions, as for `join`.")] = None,
    truth: Annotated[Path | None, Option(help="Labelled cells or true outlines, as for `evaluate`.")] = None,
    phenotypes: options.Phenotypes = None,
    gates: options.Gates = None,
    labels: options.Labels = None,
    model: options.Model = None,
    regions_model: Annotated[Path | None, Option(help="Model from `regions train`.")] = None,
    lut: options.Lut = None,
    sample: options.Sample = None,
    mask_plane: options.MaskPlane = None,
    threads: options.Threads = None,
) -> None:
    """Find out in seconds whether one sample's files can be used."""
    from stainwise.check import Inputs, check_sample

    inputs = Inputs(
        image,
        mask=mask,
        markers=markers,
        table=table,
        metadata=metadata,
        regions=regions,
        truth=truth,
        phenotypes=phenotypes,
        gates=gates,
        labels=labels,
        model=model,
        regions_model=regions_model,
        lut=lut,
    )
    print(check_sample(inputs, sample, mask_plane=mask_plane, threads=threads))


@app.command()
def samples(
    sheet: Annotated[Path | None, Option("--input", help="The pipeline's samplesheet.")] = None,
    mcmicro: Annotated[str | None, Option(help="The folder of a finished MCMICRO project.")] = None,
    listing: Annotated[Path | None, Option(help="JSON list of that project's files, if it is not at hand.")] = None,
    segmenter: Annotated[str | None, Option(help="Use only this segmenter's masks; default: each one's.")] = None,
    out: Annotated[Path | None, Option(help="JSON file to write; default: only print the samples.")] = None,
) -> None:
    """List the samples that the pipeline finds in a samplesheet or an MCMICRO project."""
    from stainwise.io.atomic import refuse_overwriting
    from stainwise.io.samplesheet import read_samplesheet, write_plan
    from stainwise.io.text import read_json
    from stainwise.mcmicro.project import Project

    if sheet and not mcmicro:
        rows = read_samplesheet(sheet)
    elif mcmicro and not sheet:
        rows = (Project(mcmicro, read_json(listing)) if listing else Project.read(Path(mcmicro))).samples(segmenter)
    else:
        raise InputError("give either --input or --mcmicro")
    for row in rows:
        print(row["sample"], *(f"  {column}: {text}" for column, text in row.items() if column != "sample"), sep="\n")
    if out:
        refuse_overwriting([sheet, listing], [out])
        write_plan(out, rows)


@app.command()
def mcmicro(
    table: Annotated[Path, Option(help="One of MCMICRO's quantification tables.")],
    out: options.OutDir = Path(),
    project: Annotated[Path | None, Option(help="The project's folder. Without it, no pixels are used.")] = None,
    phenotypes: options.Phenotypes = None,
    model: options.Model = None,
    gates: options.Gates = None,
    labels: options.Labels = None,
    lut: options.Lut = None,
    threads: options.Threads = None,
) -> None:
    """Call markers and type cells as MCMICRO's downstream step."""
    from stainwise.mcmicro.stage import run_module
    from stainwise.run import Extras

    extras = Extras(table=table, phenotypes=phenotypes, model=model, gates=gates, labels=labels, lut=lut)
    run_module(table, out, project, extras, threads)
