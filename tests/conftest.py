import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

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
