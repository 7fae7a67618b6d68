"""The pipeline on a real one-node Slurm."""

import os
import subprocess
import time

# CALL's first try is given too little memory, and JOIN waits until it is let go.
SITE = """
executor {{
    pollInterval = '300ms'
    queueStatInterval = '2s'
    exitReadTimeout = '8s'
}}
process {{
    withName: CALL {{ memory = {{ task.attempt == 1 ? 12.MB : 2.GB }} }}
    withName: JOIN {{ beforeScript = 'touch {folder}/waiting; until [ -e {folder}/go ]; do sleep 1; done' }}
}}
"""


def test_a_killed_task_is_retried_and_a_killed_run_resumes(nextflow, slurm, study, tmp_path, request):
    (tmp_path / "site.config").write_text(SITE.format(folder=tmp_path))
    sheet = study.write_sheet("one.csv", [study.row(study.odd)])
    words = ["run", request.config.rootpath, "-profile", "slurm", "-c", "site.config", "--input", sheet]
    words += ["--queue", "tests", "--max_cpus", 1]

    first, deadline = nextflow.start(tmp_path, *words, env=slurm), time.monotonic() + 900
    try:
        while not ((tmp_path / "waiting").exists() and first.tasks("PHENOTYPE")):
            assert first.process.poll() is None and time.monotonic() < deadline, first.said
            time.sleep(0.5)
        time.sleep(3)  # Nextflow writes its cache from another thread
    finally:
        first.kill()
    assert [(task["attempt"], task["status"]) for task in first.tasks("CALL")] == [("1", "FAILED"), ("2", "COMPLETED")]
    subprocess.run(["scancel", "--partition=tests"], env=os.environ | slurm, check=True, timeout=60)

    (tmp_path / "go").touch()
    second = nextflow(tmp_path, *words, "-resume", env=slurm)
    cached = dict.fromkeys(("SAMPLES", "CHECK", "PREDICT", "SCORE", "CALL", "PHENOTYPE"), "CACHED")
    redone = dict.fromkeys(("JOIN", "REPORT", "COHORT"), "COMPLETED")
    assert {task["stage"]: task["status"] for task in second.tasks()} == cached | redone
    assert (second.results / f"{study.odd}_cells.csv").is_file()
