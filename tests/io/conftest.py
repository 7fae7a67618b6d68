import numpy as np
import pytest

from stainwise.windows import Window


@pytest.fixture
def text_file(tmp_path):
    def write(content, name="sheet.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def planes():
    return np.random.default_rng(0).integers(0, 60000, (5, 150, 90), dtype=np.uint16)


@pytest.fixture(scope="session")
def pixels_of():
    def read(raster):
        return np.stack([raster.read(channel, Window.of(raster.shape)) for channel in range(len(raster.names))])

    return read
