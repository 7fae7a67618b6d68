"""One run of every stage, on the oldest Nextflow."""

import json
from collections import Counter

import pandas as pd

from stainwise import __version__
from stainwise.run import Extras, run_sample
from stainwise.sample import open_sample


def test_calls_are_those_of_stainwise_run(whole_run, study, tmp_path):
    models, folder = whole_run.results / "models", study.folder
    extras = Extras(
        model=models / "model.zip", lut=models / "lut.json", labels=folder / "labels.csv", gates=folder / "gates.csv"
    )
    slide = study.slides[study.odd]
    sample = open_sample(slide / "image.ome.tif", slide / "mask.tif", slide / "markers.csv", study.odd)
    run_sample(sample, tmp_path, extras)
    for name in (f"{study.odd}_cells.csv", f"{study.odd}_markers.csv"):
        assert (whole_run.results / name).read_text() == (tmp_path / name).read_text()


def test_each_stage_runs_once_for_each_sample_that_needs_it(whole_run):
    done = Counter(task["stage"] for task in whole_run.tasks() if task["status"] == "COMPLETED")
    once = ["SAMPLES", "ONTOLOGY", "TRAIN", "REGIONS_TRAIN", "REGIONS_FIND", "COHORT"]
    twice = ["LABELLED_THUMBNAILS", "THUMBNAILS", "PREDICT", "SCORE", "CALL", "PHENOTYPE", "JOIN", "EVALUATE"]
    assert done == dict.fromkeys(once, 1) | dict.fromkeys(twice, 2) | {"CHECK": 3, "REPORT": 3}


def test_results_are_published_as_copies_under_each_samples_own_name(whole_run, study):
    expected = [name + ending for name in study.slides for ending in (".h5ad", "_cells.csv", "_report.html")]
    expected += ["field_1_regions.geojson", "field_1_report.html", "models/regions_model.zip"]
    expected += ["evaluation/field_1_regions_evaluation.csv", "cohort/cohort.h5ad"]
    assert not [name for name in expected if not (whole_run.results / name).is_file()]
    assert not any(path.is_symlink() for path in whole_run.results.rglob("*"))
    assert list(whole_run.results.glob("thumbnails/007/CD45/TruePos/*.tif"))
    assert not list(whole_run.results.glob("*probabilities*"))


def test_a_samples_own_regions_and_gates_are_used(whole_run):
    cells = pd.read_csv(whole_run.results / "007_cells.csv")
    assert set(cells["region"][cells["X_centroid"] < 125]) == {"left half"}
    assert "left half" not in set(cells["region"][cells["X_centroid"] > 135])
    assert pd.read_csv(whole_run.results / "007_markers.csv", index_col="marker")["gate"]["CD45"] == 6


def test_no_heavy_task_starts_before_the_last_check_ends(whole_run):
    checked = max(task["complete"] for task in whole_run.tasks("CHECK"))
    assert all(
        task["submit"] >= checked for task in whole_run.tasks() if task["stage"] not in ("SAMPLES", "ONTOLOGY", "CHECK")
    )


def test_bad_samples_are_tried_once_and_named_at_the_end_with_the_cause(whole_run):
    failed = [
        (task["stage"], task["exit"], task["attempt"]) for task in whole_run.tasks() if task["status"] == "FAILED"
    ]
    assert failed == [("CHECK", "2", "1")] * 2
    lost, wrong = whole_run.said.partition("2 sample(s) failed:\n")[2].splitlines()[:2]
    assert lost.startswith("  lost image: CHECK: ") and "lost.tif cannot be read" in lost
    assert wrong.startswith("  wrong mask: CHECK: ") and "mask.tif is 300 x 280 pixels" in wrong


def test_versions_and_settings_are_recorded(whole_run):
    versions = json.loads((whole_run.results / "pipeline_info/versions.json").read_text())
    assert versions["stainwise"] == versions["pipeline"] == __version__
    settings = json.loads((whole_run.results / "pipeline_info/settings.json").read_text())["params"]
    assert (settings["train_steps"], settings["save_maps"]) == (4, False)
