"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Image = Annotated[Path, Option(help="Multichannel image: TIFF, OME-Zarr or a folder of single-channel TIFFs.")]
Mask = Annotated[Path, Option(help="Cell mask: one integer per cell, 0 for background.")]
Markers = Annotated[Path | None, Option(help="Marker sheet. Without it, names come from the image.")]
Table = Annotated[Path | None, Option(help="Cell table, such as MCMICRO's, joined on CellID.")]
Lut = Annotated[Path | None, Option(help="Look-up table from `stainwise ontology`; default: the built-in one.")]
Sample = Annotated[str | None, Option(help="Name that starts every output file; default: the input's name.")]
Threads = Annotated[int | None, Option(min=1, help="Cores to use; default: all.")]
Seed = Annotated[int, Option(min=0, help="Seed of everything random.")]
OutDir = Annotated[Path, Option("--out", help="Folder for the results.")]
