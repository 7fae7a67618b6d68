from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[2]


def test_a_finished_project_is_paired_and_run(nextflow, project, tmp_path):
    table = pd.read_csv(path := project / "quantification/s-1--unmicst_cell.csv")
    table[::2].to_csv(path, index=False)
    run = nextflow.pipeline(tmp_path / "run", "--mcmicro", project, parser="strict")
    assert list(pd.read_csv(run.results / "s-1_cells.csv")["CellID"]) == list(table["CellID"][::2])


def test_the_module_publishes_from_the_table_alone(nextflow, project, tmp_path):
    host, spec = ROOT / "tests/pipeline/hosts/downstream.nf", ROOT / "conf/mcmicro/params.yml"
    nextflow(tmp_path / "run", "run", host, "-params-file", spec, "--in", project)
    published = project / "downstream/stainwise"
    assert "table" in set(pd.read_csv(published / "s-1--unmicst_cell_markers.csv")["source"])
    assert (published / "s-1--unmicst_cell.h5ad").is_file()
    assert (published / "plots/s-1--unmicst_cell_report.html").is_file()
