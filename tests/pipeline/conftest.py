"""Real Nextflow, running this checkout's pipeline on this checkout's package."""

import csv
import hashlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pytest
import shapely

from stainwise.io.lut import read_lut
from stainwise.io.polygons import Region, write_geojson
from stainwise.io.table import write_table
from stainwise.predict.stage import predict_and_score
from stainwise.sample import open_sample
from stainwise.simulate.stage import write_slide
from stainwise.simulate.structures import write_structure_fields

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
OPENED = "java.lang java.io java.nio java.net java.util java.util.regex java.util.concurrent.locks"
OPENED += " java.util.concurrent.atomic java.nio.file.spi sun.nio.ch sun.nio.fs"
PARSERS = {
    "legacy": {"NXF_SYNTAX_PARSER": "v1"},
    "strict": {"NXF_SYNTAX_PARSER": "v2", "NXF_DISABLE_PARAMS_TYPE_DETECTION": "true"},
}


@pytest.fixture(scope="session")
def require():
    def require(*programs, root=False):
        lacking = [program for program in programs if not shutil.which(program)]
        if lacking := lacking + ["root"] * (root and os.geteuid() != 0):
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {', '.join(lacking)}")

    return require


@pytest.fixture(scope="session")
def cache():
    """For what is slow to fetch or build. Everything in it is keyed by content."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stainwise-tests"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def from_maven(parser, cache):
    pom = HERE / "nextflow" / f"{parser}.pom.xml"
    jars = cache / f"nextflow-{hashlib.sha256(pom.read_bytes()).hexdigest()[:16]}"
    if not jars.is_dir():
        partial = Path(tempfile.mkdtemp(dir=cache))
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={partial}"]
        subprocess.run(["mvn", "--quiet", "--batch-mode", "--file", pom, *goal], check=True, timeout=900)
        partial.rename(jars)
    opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED.split()]
    quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    return ["java", *quick, *opens, "-cp", f"{jars}/*", "nextflow.cli.Launcher"]


@dataclass
class Run:
    """A Nextflow command that was started in `folder`."""

    folder: Path
    process: subprocess.Popen

    @property
    def results(self):
        return self.folder / "results"

    @property
    def said(self):
        return (self.folder / "said.txt").read_text()

    def tasks(self, process=None):
        with (self.results / "pipeline_info/trace.tsv").open() as trace:
            rows = [row | {"stage": row["process"].split(":")[-1]} for row in csv.DictReader(trace, delimiter="\t")]
        return [row for row in rows if process in (None, row["stage"])]

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def finish(self, code=0):
        try:
            assert self.process.wait(1200) == code, self.said
        finally:
            self.kill()
        return self


@dataclass
class Nextflow:
    launchers: dict[str, list[str]]
    environment: dict[str, str]

    def start(self, folder, *words, parser="legacy", env=None):
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "said.txt").open("w") as said:
            process = subprocess.Popen(
                [*self.launchers[parser], *map(str, words)],
                cwd=folder,
                env=self.environment | PARSERS[parser] | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=said,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        return Run(folder, process)

    def __call__(self, folder, *words, code=0, **options):
        return self.start(folder, *words, **options).finish(code)

    def pipeline(self, folder, *words, **options):
        return self(folder, "run", ROOT, *words, **options)


@pytest.fixture(scope="session")
def nextflow(require, cache, tmp_path_factory):
    """The `nextflow` on PATH, else the oldest version of each parser from Maven."""
    if shutil.which("nextflow"):
        launchers = {parser: ["nextflow"] for parser in PARSERS}
        settings = {}
    else:
        require("java", "mvn")
        launchers = {parser: from_maven(parser, cache) for parser in PARSERS}
        settings = {"NXF_HOME": str(tmp_path_factory.mktemp("nextflow"))}
    command = tmp_path_factory.mktemp("command") / "stainwise"
    source, python = shlex.quote(str(ROOT / "src")), shlex.quote(sys.executable)
    command.write_text(f'#!/bin/sh\nPYTHONPATH={source} exec {python} -m stainwise "$@"\n')
    command.chmod(0o755)
    # Installing the package puts bin/ beside the command, which is how an including pipeline finds it.
    for script in (ROOT / "bin").iterdir():
        (command.parent / script.name).symlink_to(script)
    settings |= {"PATH": f"{command.parent}:{os.environ['PATH']}", "NXF_OFFLINE": "true", "NXF_ANSI_LOG": "false"}
    return Nextflow(launchers, os.environ | settings | {"LC_ALL": "C.UTF-8"})


@dataclass(frozen=True)
class Study:
    """Two slides whose files have the same names, a lung field, and two bad samples; much of it awkwardly named."""

    folder: Path
    odd: str = 'Jo\'s "2nd" $HOME `slide` [é]'

    @property
    def slides(self):
        return {self.odd: self.folder / "it's $a slide*", "007": self.folder / 'plain "slide" (2)'}

    @property
    def everything(self):
        """The parameters that make every stage run."""
        files = {"input": "samples.csv", "labels": "labels.csv", "gates": "gates.csv", "owl": "more.ttl"}
        files["regions_images"] = "lung"
        words = [word for name, file in files.items() for word in (f"--{name}", self.folder / file)]
        steps = ["--train_steps", 4, "--regions_steps", 20]
        return [*words, *steps, "--train", "--extend_ontology", "--save_maps", "false", "--max_cpus", 1]

    def write_sheet(self, name, rows):
        pd.DataFrame(rows).to_csv(self.folder / name, index=False)
        return self.folder / name

    def row(self, sample, **more):
        files = {"image": "image.ome.tif", "mask": "mask.tif", "markers": "markers.csv"}
        return {"sample": sample} | {key: f"{self.slides[sample].name}/{file}" for key, file in files.items()} | more


@pytest.fixture(scope="session")
def study(tmp_path_factory):

    study = Study(tmp_path_factory.mktemp("study"))
    folder, (odd, plain) = study.folder, study.slides.values()
    write_slide(odd, shape=(280, 300), markers=4, seed=5)
    write_slide(plain, shape=(256, 260), markers=4, seed=6)
    write_structure_fields(folder / "lung", fields=1, size=384)

    truth = pd.read_csv(odd / "truth.csv")
    labels = truth.groupby("CD45").head(15)[["CellID", "CD45"]].rename(columns={"CD45": "positive"})
    labels.assign(marker="CD45", sample=study.odd).to_csv(folder / "labels.csv", index=False)
    (folder / "gates.csv").write_text("sample,marker,value\n007,CD45,6\n")
    (folder / "more.ttl").write_text('<urn:stainwise:CD45> <http://www.w3.org/2004/02/skos/core#altLabel> "T200" .\n')
    write_geojson(folder / "left.geojson", [Region("left half", shapely.box(0, 0, 130, 256))])
    lung = {"image": "lung/field_1.png", "metadata": "lung/metadata.json", "truth": "lung/regions.json"}
    study.write_sheet(
        "samples.csv",
        [
            study.row(study.odd, truth=f"{odd.name}/truth.csv"),
            study.row("007", mask=plain / "mask.tif", regions="left.geojson"),
            {"sample": "field_1", **lung},
            study.row("007", mask=f"{odd.name}/mask.tif") | {"sample": "wrong mask"},
            study.row("007", image="lost.tif") | {"sample": "lost image"},
        ],
    )
    return study


@pytest.fixture(scope="session")
def whole_run(nextflow, study, tmp_path_factory):
    """Every stage, with no containers. It ends in failure, as two samples are bad."""
    return nextflow.pipeline(tmp_path_factory.mktemp("whole"), *study.everything, "--save_thumbnails", code=1)


@pytest.fixture
def project(study, tmp_path):
    """A finished MCMICRO project of one slide."""

    slide, folder = study.slides["007"], tmp_path / "my-project"
    places = {"image.ome.tif": "registration/s-1.ome.tif", "mask.tif": "segmentation/unmicst-s-1/cell.ome.tif"}
    for name, place in (places | {"markers.csv": "markers.csv"}).items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(slide / name, folder / place)
    table = predict_and_score(open_sample(*(slide / name for name in (*places, "markers.csv"))), read_lut(None))
    write_table(folder / "quantification/s-1--unmicst_cell.csv", replace(table, scores=None))
    return folder
