"""`stainwise ontology`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

app = typer.Typer()


@app.command()
def ontology(
    owl: Annotated[
        list[Path] | None, Option(help="Ontology as RDF/XML or Turtle; may be repeated. Default: the built-in one.")
    ] = None,
    extend: Annotated[bool, Option("--extend", help="Add --owl to the built-in ontology.")] = False,
    out: Annotated[Path | None, Option(help="The look-up table to write, such as lut.json.")] = None,
    probes: Annotated[
        list[str] | None, Option(help="List the structures that these probes show; separate them with commas.")
    ] = None,
    age: Annotated[str | None, Option(help="List the structures present at this age, such as E16.5 or P7.")] = None,
    species: Annotated[str | None, Option(help="Species that --age refers to; default: mouse.")] = None,
    organ: Annotated[str | None, Option(help="List the structures that this organ may hold.")] = None,
) -> None:
    """Build the look-up table, or list the structures that an age and a panel allow."""
    from stainwise.errors import InputError
    from stainwise.io.lut import write_lut
    from stainwise.ontology.stage import build_lut
    from stainwise.progress import log

    if out and (out.is_dir() or out.resolve() in [path.resolve() for path in owl or ()]):
        raise InputError(f"{out} is a folder or the ontology itself; give --out a file name such as lut.json")
    lut = build_lut(owl or (), extend=extend)
    if out:
        write_lut(lut, out)
        counts = len(lut.proteins), len(lut.cell_types), len(lut.structures)
        log.info("Wrote %s: %d proteins, %d cell types, %d structures", out, *counts)
    if probes or age or organ or not out:
        panel = [probe.strip() for given in probes or () for probe in given.split(",") if probe.strip()]
        lut.warn_of_unknown(panel)
        for structure in lut.allowed_structures(panel, age, species, organ):
            print(structure.label)
