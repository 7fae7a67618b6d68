from pathlib import Path

import pytest

from stainwise.simulate.structures import write_structure_fields


@pytest.fixture(scope="session")
def fields(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fields")
    write_structure_fields(folder, seed=1, fields=2, size=512)
    return folder


@pytest.fixture(scope="session")
def model():
    return Path(__file__).parents[1] / "fixtures" / "regions-model-v1.zip"
