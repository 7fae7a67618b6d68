from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from stainwise.errors import InputError
from stainwise.io.cell_model import read_cell_model, write_cell_model
from stainwise.io.lut import read_lut
from stainwise.io.markers import Marker
from stainwise.io.raster import ArrayRaster
from stainwise.predict.models import choose_networks
from stainwise.predict.stage import predict_and_score
from stainwise.sample import Sample

V1 = Path(__file__).parents[1] / "fixtures" / "cell-model-v1.zip"


def test_version_1_opens_whole_and_each_kind_of_network_runs(tmp_path):
    networks = read_cell_model(V1)
    assert [network.inputs for network in networks] == ["stainwise", "unmasked", "cspot"]
    assert (networks[0].cell_area, networks[0].provenance, networks[2].reach) == (80, {"seed": 0}, (8, 2))
    assert networks[0].weights.startswith(b"\x89HDF")
    write_cell_model(tmp_path / "copy.zip", networks)
    assert read_cell_model(tmp_path / "copy.zip") == networks

    y, x = np.mgrid[:45, :50]
    sample = Sample("s", ArrayRaster(y * x), ArrayRaster(y // 9 * 9 + x // 9), [Marker(name, 0) for name in "ABC"])
    scores = predict_and_score(sample, read_lut(), model=V1).scores
    np.testing.assert_allclose(scores - expit([2, -2, 1]), 0, atol=1 / 255)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inputs": "holograms"}, "unknown kind 'holograms'"),
        ({"graph": b"not a graph"}, "does not run"),
        ({"graph": b""}, "does not run"),
        ({"graph": read_cell_model(V1)[2].graph}, "does not run"),
        ({"cell_area": 0}, "impossible settings"),
        ({"cell_area": "80"}, "impossible settings"),
        ({"statistic": "mode"}, "impossible settings"),
        ({"inputs": "cspot", "cell_area": None}, "impossible settings"),
    ],
)
def test_a_damaged_model_is_bad_input(tmp_path, change, message):
    write_cell_model(tmp_path / "m.zip", [replace(read_cell_model(V1)[0], **change)])
    with pytest.raises(InputError, match=rf"m\.zip.*{message}"):
        choose_networks([Marker("A", 0)], tmp_path / "m.zip", read_lut())
