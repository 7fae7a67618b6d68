"""The images, and the pipeline in them. Docker's client talks to Podman's Docker API."""

import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from stainwise import __version__

ROOT = Path(__file__).resolve().parents[3]
# Nothing is shared: inputs are copied into a scratch folder, and outputs are copied back.
APART = """
process {
    scratch = true
    stageInMode = 'copy'
    withName: PHENOTYPE { memory = { task.attempt == 1 ? 24.MB : 2.GB } }
}
// The strict parser of 25.04.0 knows only the profiles of the last config file that it read.
profiles { docker { } }
"""


@pytest.fixture(scope="module")
def contained_run(nextflow, engine, images, study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("contained")
    (folder / "apart.config").write_text(APART)
    words = ["-profile", "docker", "-c", "apart.config", *study.everything]
    return nextflow.pipeline(folder, *words, parser="strict", env=engine, code=1)


def test_results_are_those_of_a_run_without_containers(contained_run, whole_run, study):
    tables = [f"{name}_{kind}.csv" for name in study.slides for kind in ("cells", "markers")]
    for name in [*tables, "field_1_regions.geojson", "cohort/cohort_markers.csv"]:
        assert (contained_run.results / name).read_text() == (whole_run.results / name).read_text(), name
    assert "2 sample(s) failed" in contained_run.said


def test_each_stage_ran_in_its_own_image(contained_run, images):
    shared = {
        "SAMPLES": "check",
        "LABELLED_THUMBNAILS": "thumbnails",
        "REGIONS_TRAIN": "train",
        "REGIONS_FIND": "regions",
    }
    for task in contained_run.tasks():
        assert (
            task["container"] == f"localhost/stainwise-{shared.get(task['stage'], task['stage'].lower())}:{__version__}"
        )
    assert set(images) - {task["container"] for task in contained_run.tasks()} == {
        f"localhost/stainwise-mcmicro:{__version__}"
    }


def test_a_task_that_the_engine_kills_for_memory_is_retried(contained_run):
    tries = [(task["attempt"], task["exit"]) for task in contained_run.tasks("PHENOTYPE") if task["tag"] == "007"]
    assert tries == [("1", "137"), ("2", "0")]


def test_the_test_profile_runs_under_podman(nextflow, engine, images, tmp_path):
    run = nextflow.pipeline(tmp_path, "-profile", "test,podman", env=engine)
    assert len(pd.read_csv(run.results / "slide_cells.csv")) > 100
    assert (run.results / "lung_report.html").is_file()


def test_the_mcmicro_module_uses_pixels_when_given_the_project(nextflow, engine, images, project, tmp_path):
    spec = (ROOT / "conf/mcmicro/params.yml").read_text().replace("# options", "options").replace("#   ", "  ")
    (tmp_path / "params.yml").write_text(spec.replace("/absolute/path/of/PROJECT", str(project)))
    (tmp_path / "nextflow.config").write_text("docker { enabled = true; runOptions = '--network none' }")
    host, mount = ROOT / "tests/pipeline/hosts/downstream.nf", ROOT / "conf/mcmicro/pixels.config"
    nextflow(tmp_path, "run", host, "-params-file", "params.yml", "-c", mount, "--in", project, env=engine)
    markers = pd.read_csv(project / "downstream/stainwise/s-1--unmicst_cell_markers.csv")
    assert "table" not in set(markers["source"]) and "present" in set(markers["status"])


def test_the_inference_image_is_small_and_cannot_train(engine, images):
    image = f"localhost/stainwise-predict:{__version__}"
    assert images[image] < 1000
    command = ["podman", "run", "--rm", "--network=none", image, "/opt/venv/bin/python", "-c", "import tensorflow"]
    done = subprocess.run(command, env=os.environ | engine, capture_output=True, text=True, timeout=120)
    assert "No module named 'tensorflow'" in done.stderr
