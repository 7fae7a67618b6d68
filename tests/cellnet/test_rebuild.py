import numpy as np

from stainwise.cellnet.corpus import simulated_examples
from stainwise.cellnet.examples import crop_batches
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
    network = build_cell_network()
    load_weights(network, stored.weights)
    examples = list(simulated_examples(7, 0, stored.cell_area))
    batch, _ = next(crop_batches(np.random.default_rng(0), examples, size=80, batch=6))
    session = Session(stored.graph)
    found = [session(*(np.ascontiguousarray(np.moveaxis(part[i], -1, 0)) for part in batch)) for i in range(6)]
    assert np.corrcoef(np.moveaxis(found, 1, -1).ravel(), np.ravel(network(batch)))[0, 1] > 0.99


def test_the_network_looks_no_further_than_the_halo():
    session, (planes, context) = Session(read_cell_model(BUILT_IN)[0].graph), random_inputs(160)
    before = session(planes, context)
    planes[:, :, :12] += 5  # as far as the preparation of the planes carries a tile's edge
    changed = np.flatnonzero((session(planes, context) != before).any(axis=(0, 1)))
    assert 12 < 2 * changed.max() < HALO
