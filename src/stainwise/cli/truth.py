"""`stainwise simulate`, `evaluate` and `demo`: the commands that work with a known truth."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from stainwise.cli import options

app = typer.Typer()


class Condition(StrEnum):
    mild = "mild"
    uneven = "uneven"
    hard = "hard"


@app.command()
def demo(
    out: Annotated[Path, Option(help="Folder for the simulated inputs and the results.")] = Path("stainwise-demo"),
    threads: options.Threads = None,
) -> None:
    """Simulate a slide, run on it, and say where the results are."""
    from stainwise.demo import run_demo

    run_demo(out, threads)


@app.command()
def simulate(
    out: options.OutDir,
    size: Annotated[int, Option(min=64, max=100_000, help="Pixels a side.")] = 1024,
    markers: Annotated[int | None, Option(min=1, help="How many markers, after DNA; default: all 13.")] = None,
    condition: Annotated[Condition, Option(help="How bad the background and the artefacts are.")] = Condition.mild,
    dense: Annotated[bool, Option("--dense", help="Packed cells from edge to edge.")] = False,
    diameter: Annotated[float, Option(min=5, max=60, help="Of a small cell, in pixels.")] = 14,
    nuclear_mask: Annotated[bool, Option("--nuclear-mask", help="Outline only the nuclei.")] = False,
    structures: Annotated[int, Option(min=0, help="Make this many lung fields for `regions`, not a slide.")] = 0,
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Make tissue with a known truth."""
    if structures:
        from stainwise.simulate.structures import write_structure_fields

        write_structure_fields(out, seed=seed, fields=structures, size=size)
        return
    from stainwise.simulate.stage import write_slide

    write_slide(
        out,
        shape=(size, size),
        markers=markers,
        condition=condition,
        dense=dense,
        diameter=diameter,
        nuclear_mask=nuclear_mask,
        seed=seed,
        threads=threads,
    )


@app.command()
def evaluate(
    results: Annotated[Path, Option(help="ID_cells.csv, or ID_regions.geojson.")],
    truth: Annotated[Path, Option(help="Labelled cells, or true outlines.")],
    out: Annotated[Path | None, Option(help="Folder for the tables; default: only print them.")] = None,
    sample: Annotated[str | None, Option(help="Which of the truth's samples; default: the results' name.")] = None,
) -> None:
    """Score results against a truth: accuracy, precision, recall, F1 and confusions."""
    from stainwise.evaluate.stage import evaluate as evaluate_files

    print(evaluate_files(results, truth, out, sample))
