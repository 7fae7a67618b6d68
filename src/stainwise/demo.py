"""The main jobs on simulated tissue, scored against its truth."""

from pathlib import Path

import pandas as pd
from anndata import AnnData

from stainwise.evaluate.cells import evaluate_cells
from stainwise.io.anatomy import regions_path
from stainwise.io.columns import CELL_ID
from stainwise.io.lut import read_lut
from stainwise.io.truth import read_truth
from stainwise.progress import log
from stainwise.regions.stage import find_regions
from stainwise.report.sample import report_path
from stainwise.report.stage import report_files
from stainwise.run import Extras, run_sample
from stainwise.sample import open_sample
from stainwise.simulate.stage import write_slide
from stainwise.simulate.structures import write_structure_fields


def run_demo(out: Path, threads: int | None = None) -> None:
    inputs, results = out / "input", out / "results"
    log.info("Structures in a simulated lung field, with no trained model")
    (field,) = write_structure_fields(inputs / "lung", fields=1, size=768)
    find_regions(field, inputs / "lung" / "metadata.json", results, sample="lung", threads=threads)
    report_files(results, image=field, regions=regions_path(results, "lung"), threads=threads)

    log.info("\nMarkers, cell types and regions in a simulated multiplexed slide")
    write_slide(inputs, shape=(1024, 1280), seed=1, threads=threads)
    sample = open_sample(inputs / "image.ome.tif", inputs / "mask.tif", inputs / "markers.csv", "demo")
    cells = run_sample(sample, results, Extras(phenotypes=inputs / "phenotypes.csv"), threads=threads)
    report = evaluate_cells(results / "demo_cells.csv", inputs / "truth.csv")
    log.info(
        "\nAgainst the simulation's truth, mean F1 is %.2f for markers and %.2f for cell types, "
        "and %.0f%% of cells are in their true region.",
        report.mean_f1("marker"),
        report.mean_f1("phenotype"),
        100 * share_in_true_region(cells, inputs / "truth.csv"),
    )
    log.info("Open the report in a browser: %s", report_path(results, "demo").resolve())


def share_in_true_region(cells: AnnData, truth: Path) -> float:
    """Two names for one term of the ontology count as the same."""
    true, lut = read_truth(truth, ["region"])["region"], read_lut()
    terms = {name: structure.id for name in set(true) if (structure := lut.structure(name))}
    given = pd.Series(cells.obs["region_term"].to_numpy(), cells.obs[CELL_ID])
    return float((given.reindex(true.index) == true.map(terms)).mean())
