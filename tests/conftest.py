import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# As the command does: idle library threads only spin.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def stainwise():
    """Runs the real command and checks its exit code."""

    def run(*words, code=0):
        done = subprocess.run([sys.executable, "-m", "stainwise", *map(str, words)], capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A tab with storage of its own and no network. A script error fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 900}, offline=True)
    tab, errors = context.new_page(), []
    tab.on("pageerror", lambda error: errors.append(error))
    yield tab
    context.close()
    assert not errors


@pytest.fixture(scope="session")
def small_slide(tmp_path_factory):
    """A folder from `simulate`: about 1,000 cells, DNA and ten markers of which CD15 is dead. Do not change it."""
    from stainwise.simulate.stage import write_slide

    folder = tmp_path_factory.mktemp("small_slide")
    write_slide(folder, shape=(420, 610), markers=10, seed=3)
    return folder


@pytest.fixture(scope="session")
def make_cells():
    """Typed results with no image: `positive` gives each cell's markers as words, at `points` or along a line."""
    import numpy as np
    import pandas as pd

    from stainwise.call.sample import call_cells
    from stainwise.io.lut import read_lut
    from stainwise.io.table import CellTable
    from stainwise.phenotype.stage import phenotype_cells

    def make(positive, points=None, markers=("CD3", "CD8", "CD20", "ECAD"), sample="s", workflow=None, bright=100):
        count, markers = len(positive), list(markers)
        calls = np.array([[marker in words.split() for marker in markers] for words in positive], bool)
        means = np.where(calls.reshape(count, len(markers)), bright, 1) * np.linspace(1, 2, count)[:, None]
        x, y = np.column_stack([10.0 * np.arange(count), np.zeros(count)]).T if points is None else np.transpose(points)
        obs = pd.DataFrame({"X_centroid": x, "Y_centroid": y, "Area": 80})
        table = CellTable(np.arange(1, count + 1), markers, means.astype(np.float32), None, obs)
        cells = call_cells(table, sample, read_lut(), gates=dict.fromkeys(markers, 1.5), threads=1)
        phenotype_cells(cells, workflow, read_lut())
        return cells

    return make


@pytest.fixture(scope="session")
def small_results(small_slide, tmp_path_factory):
    """The folder of a run on `small_slide`, as the sample `small`, with the ontology's rules. Do not change it."""
    from stainwise.run import Extras, run_sample
    from stainwise.sample import open_sample

    out = tmp_path_factory.mktemp("small_results")
    run_sample(open_sample(small_slide / "image.ome.tif", small_slide / "mask.tif", name="small"), out, Extras())
    return out
