"""Parameters, profiles and wiring, under both parsers. Tasks are stubs here."""

import json
import re
from pathlib import Path

import pytest

from stainwise import __version__

ROOT = Path(__file__).resolve().parents[2]
GROUPS = json.loads((ROOT / "nextflow_schema.json").read_text())["$defs"].values()
SCHEMA = {name: about for group in GROUPS for name, about in group["properties"].items()}
both_parsers = pytest.mark.parametrize("parser", ["legacy", "strict"])


def resolved(nextflow, folder, profiles, parser):
    said = nextflow(folder, "config", ROOT, "-flat", "-profile", profiles, parser=parser).said
    return dict(re.findall(r"^(\S+) = (.*)$", said, re.MULTILINE))


def test_lint_is_clean(nextflow, tmp_path):
    sources = [ROOT / name for name in ("main.nf", "nextflow.config", "conf", "modules", "workflows")]
    assert "had no errors" in nextflow(tmp_path, "lint", *sources, parser="strict").said


def test_each_process_has_its_script_and_its_image():
    for module in set((ROOT / "modules").glob("*.nf")) - {ROOT / "modules/text.nf"}:
        text, script = module.read_text(), f"stainwise-{module.stem.replace('_', '-')}"
        assert script in text and (ROOT / "bin" / script).stat().st_mode & 0o100
        assert (ROOT / "containers" / (re.findall(r"ext image: '(\w+)'", text)[0] + ".txt")).is_file()


def test_the_schema_has_the_configs_parameters_and_defaults(nextflow, tmp_path):
    config = resolved(nextflow, tmp_path, "standard", "legacy")
    defaults = {name: json.dumps(about.get("default")).replace('"', "'") for name, about in SCHEMA.items()}
    assert {
        key.removeprefix("params."): value for key, value in config.items() if key.startswith("params.")
    } == defaults
    assert config["manifest.version"] == config["params.tag"] == f"'{__version__}'"
    assert f'version: "{__version__}"' in (ROOT / "conf/mcmicro/params.yml").read_text()


# Newer versions download a cloud's plugin even to print its config.
@pytest.mark.parametrize(
    ("engine", "executor", "parser"),
    [
        ("docker", "awsbatch", "legacy"),
        ("podman", "google-batch", "legacy"),
        ("apptainer", "slurm", "legacy"),
        ("singularity", "slurm", "strict"),
    ],
)
def test_profiles_combine(nextflow, tmp_path, engine, executor, parser):
    config = resolved(nextflow, tmp_path, f"gpu,test,{executor},{engine}", parser)
    assert config[f"{engine}.enabled"] == "true"
    assert config["process.executor"] == f"'{executor}'"
    assert config["params.max_cpus"] == "1"
    assert config["process.'withLabel:stainwise_gpu'.ext.variant"] == "'-cuda'"
    assert config["process.'withLabel:stainwise'.maxRetries"] == "2"


@both_parsers
def test_help_lists_every_parameter(nextflow, tmp_path, parser):
    assert re.findall(r"^  --(\w+)", nextflow.pipeline(tmp_path, "--help", parser=parser).said, re.MULTILINE) == [
        *SCHEMA
    ]


@pytest.mark.parametrize(
    ("parser", "words", "message"),
    [
        ("legacy", ["--phenotype", "x.csv"], "Unknown parameter: --phenotype"),
        ("strict", ["--train", "no"], "--train is no; it must be true or false"),
        ("legacy", ["--gates", "lost.csv"], "--gates lost.csv is not a file that exists"),
        ("strict", ["--train"], "--train needs something to learn from"),
    ],
)
def test_bad_parameters_are_refused_before_any_task(nextflow, tmp_path, parser, words, message):
    run = nextflow.pipeline(tmp_path, "-profile", "test", *words, parser=parser, code=1)
    assert message in run.said and "Submitted" not in run.said


def test_a_bad_samplesheet_stops_the_run_with_its_cause(nextflow, study, tmp_path):
    sheet = study.write_sheet("twice.csv", [study.row("007")] * 2)
    run = nextflow.pipeline(tmp_path, "--input", sheet, code=1)
    assert "has the sample 007 on lines 2 and 3" in run.said and "CHECK" not in run.said


@both_parsers
def test_every_stub_runs_and_resumes(nextflow, study, tmp_path, parser):
    words = ["-stub", *study.everything, "--save_thumbnails"]
    run = nextflow.pipeline(tmp_path, *words, parser=parser)
    assert len({task["stage"] for task in run.tasks()}) == 16
    assert (run.results / f"{study.odd}_cells.csv").is_file()
    assert not list(run.results.glob("*probabilities*")), "--save_maps false was taken for true"
    (run.results / "thumbnails/007/sorted by hand").touch()
    (run.results / "007_workflow.csv").write_text("edited")
    again = nextflow.pipeline(tmp_path, *words, "-resume", parser=parser)
    assert {task["status"] for task in again.tasks()} == {"CACHED"}
    assert (run.results / "thumbnails/007/sorted by hand").exists()
    assert sorted(path.read_text() for path in run.results.glob("007_workflow*.csv")) == ["", "edited"]


def test_another_pipeline_can_include_the_workflow(nextflow, study, tmp_path):
    slide = study.slides["007"]
    (tmp_path / "host.nf").write_text(f"""
        include {{ STAINWISE }} from '{ROOT}/workflows/stainwise'
        workflow {{
            def slide = file(params.slide)
            STAINWISE(channel.of([sample: 'a', image: slide / 'image.ome.tif', mask: slide / 'mask.tif']), [:])
            STAINWISE.out.cells.view {{ meta, h5ad -> "cells of ${{meta.id}}: ${{h5ad.size()}} bytes" }}
        }}
    """)
    run = nextflow(tmp_path, "run", "host.nf", "--slide", slide, parser="strict")
    assert re.search(r"cells of a: \d{4,} bytes", run.said)


@both_parsers
def test_the_gpu_profile_asks_the_engine_for_a_gpu_and_the_cuda_image(nextflow, tmp_path, parser):
    # PREDICT stops just short of starting its container; the profiles are named again for 25.04.0's strict parser.
    (tmp_path / "stop.config").write_text("""
        process {
            withName: PREDICT { beforeScript = 'exit 9' }
            withName: 'SIMULATE|CHECK|REGIONS_FIND|REPORT' { container = null }
        }
        profiles { test { }; gpu { }; docker { } }
    """)
    run = nextflow.pipeline(
        tmp_path, "-stub", "-profile", "test,gpu,docker", "-c", "stop.config", parser=parser, code=1
    )
    script = Path(run.tasks("PREDICT")[0]["workdir"], ".command.run").read_text()
    assert re.search(rf"docker run .*--gpus all.* localhost/stainwise-predict:{__version__}-cuda ", script)
