import logging
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tifffile

from stainwise.io.labels import write_labels
from stainwise.io.lut import read_lut
from stainwise.sample import open_sample
from stainwise.teach.choose import Choice
from stainwise.teach.thumbnails import write_thumbnails


def _field(folder, seed, cells=18):
    """Round cells on a lattice. X lies in the nucleus of positive cells, and as brightly around that of others."""
    rng, pitch = np.random.default_rng(seed), 18
    y, x = np.mgrid[: cells * pitch, : cells * pitch]
    radius = np.hypot(y % pitch - 8.5, x % pitch - 8.5)
    place = y // pitch * cells + x // pitch
    kind = rng.choice(3, cells**2, p=[0.4, 0.25, 0.35])
    stain = np.where(kind[place] == 1, radius < 4.5, (kind[place] == 2) & (radius > 4) & (radius < 7.5))
    image = rng.poisson(40 + 300 * np.stack([radius < 4.5, stain, np.zeros_like(stain)])).astype(np.uint16)
    image[2] = 0
    folder.mkdir(exist_ok=True)
    tifffile.imwrite(folder / "image.tif", image, photometric="minisblack")
    tifffile.imwrite(folder / "mask.tif", np.where(radius < 7.5, 3 * place + 5, 0).astype(np.uint16))
    (folder / "markers.csv").write_text("marker_name\nDAPI\nX\nEmptied\n")
    files = [folder / name for name in ("image.tif", "mask.tif", "markers.csv")]
    return SimpleNamespace(
        sample=open_sample(*files, "one"),
        words=["--image", files[0], "--mask", files[1], "--markers", files[2], "--sample", "one"],
        truth=pd.Series(kind == 1, 3 * np.arange(cells**2) + 5),
    )


@pytest.fixture(scope="session")
def field(tmp_path_factory):
    return _field(tmp_path_factory.mktemp("field"), 0)


@pytest.fixture(scope="session")
def other_field(tmp_path_factory):
    return _field(tmp_path_factory.mktemp("other"), 1, cells=14)


@pytest.fixture(scope="session")
def save_labels():
    def save(path, labels, marker="X", sample="one"):
        columns = {"sample": sample, "marker": marker, "CellID": labels.index, "positive": labels.to_numpy()}
        write_labels(path, pd.DataFrame(columns))
        return path

    return save


@pytest.fixture(scope="session")
def offered(field, tmp_path_factory):
    """A folder of 40 thumbnails of X, not yet sorted. Tests copy it before they change it."""
    out = tmp_path_factory.mktemp("offered")
    write_thumbnails(field.sample, out, read_lut(), Choice(count=40), only=["x"], threads=1)
    return out


@pytest.fixture
def notes(caplog):
    with caplog.at_level(logging.INFO, "stainwise"):
        yield caplog
