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
MaskPlane = Annotated[int | None, Option(min=1, help="Which plane to use, from 1, if the mask has several.")]
Model = Annotated[Path | None, Option(help="Model from `train` or `import-model`; other markers use the built-in one.")]
Gates = Annotated[Path | None, Option(help="Gates in log1p units, such as scimap's; they replace those calls.")]
Labels = Annotated[Path | None, Option(help="Labelled cells: they keep their label, and the rest are refitted.")]
Tile = Annotated[int | None, Option(min=256, max=8192, help="Pixels a side worked on at once; results are the same.")]
Phenotypes = Annotated[Path | None, Option(help="Workflow CSV, as for scimap; default: rules from the ontology.")]
Regions = Annotated[Path | None, Option(help="Outlines from `regions find` or QuPath; default: areas of cell types.")]
DistanceTo = Annotated[
    list[str] | None, Option(metavar="REGION", help="Add every cell's signed distance to this region; repeatable.")
]
