import numpy as np

from stainwise.cellnet.keras_network import build_cell_network
from stainwise.cellnet.rebuild import rebuild
from stainwise.cellnet.view import HALO
from stainwise.io.cell_model import BUILT_IN, read_cell_model
from stainwise.network.export import load_weights
from stainwise.network.session import Session


def test_a_short_rebuild_learns(tmp_path):
    rebuild(tmp_path / "model.zip", tissues=3, steps=60)
    (network,) = read_cell_model(tmp_path / "model.zip")
    assert network.provenance["final_loss"] < 0.55  # guessing scores 0.69


def random_inputs(side):
    rng = np.random.default_rng(0)
    return rng.random((3, side, side), np.float32), rng.random((16, side // 4, side // 4), np.float32)


def test_the_built_in_graph_and_weights_are_one_network():
    (stored,) = read_cell_model(BUILT_IN)
    network, inputs = build_cell_network(), random_inputs(48)
    load_weights(network, stored.weights)
    expected = network([np.moveaxis(planes, 0, -1)[np.newaxis] for planes in inputs])[0]
    np.testing.assert_allclose(np.moveaxis(Session(stored.graph)(*inputs), 0, -1), expected, atol=1e-2, rtol=1e-3)


def test_the_network_looks_no_further_than_the_halo():
    session, (planes, context) = Session(read_cell_model(BUILT_IN)[0].graph), random_inputs(160)
    before = session(planes, context)
    planes[:, :, :12] += 5  # as far as the preparation of the planes carries a tile's edge
    changed = np.flatnonzero((session(planes, context) != before).any(axis=(0, 1)))
    assert 12 < 2 * changed.max() < HALO
