"""The main job on a simulated slide, scored against its truth."""

from pathlib import Path

from stainwise.evaluate.cells import evaluate_cells
from stainwise.progress import log
from stainwise.run import Extras, run_sample
from stainwise.sample import open_sample
from stainwise.simulate.stage import write_slide


def run_demo(out: Path, threads: int | None = None) -> None:
    inputs, results = out / "input", out / "results"
    write_slide(inputs, shape=(1024, 1280), seed=1, threads=threads)
    sample = open_sample(inputs / "image.ome.tif", inputs / "mask.tif", inputs / "markers.csv", "demo")
    run_sample(sample, results, Extras(phenotypes=inputs / "phenotypes.csv"), threads=threads)
    report = evaluate_cells(results / "demo_cells.csv", inputs / "truth.csv")
    scores = report.mean_f1("marker"), report.mean_f1("phenotype")
    log.info("Against the simulation's truth, mean F1 is %.2f for markers and %.2f for cell types.", *scores)
    log.info("The results are in %s", results)
