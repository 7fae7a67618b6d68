"""`stainwise phenotype`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from stainwise.cli import options

app = typer.Typer()


@app.command()
def phenotype(
    cells: Annotated[Path, Option(help="ID.h5ad from `call`; or a table or scimap h5ad of values on 0..1.")],
    out: options.OutDir,
    phenotypes: Annotated[
        Path | None, Option(help="Workflow CSV, as for scimap; default: rules derived from the ontology.")
    ] = None,
    lut: options.Lut = None,
    sample: options.Sample = None,
) -> None:
    """Give each cell a type, from its marker calls."""
    from stainwise.phenotype.stage import phenotype_file

    phenotype_file(cells, out, phenotypes=phenotypes, lut=lut, sample=sample)
