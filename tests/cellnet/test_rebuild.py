import numpy as np
import pytest
from scipy.special import expit

from stainwise.cellnet.corpus import simulated_examples
from stainwise.cellnet.examples import network_inputs
from stainwise.cellnet.inputs import CONTEXT, context_row
from stainwise.cellnet.keras_network import build_cell_network, cell_graph
from stainwise.cellnet.planes import MARGIN, input_planes
from stainwise.cellnet.rebuild import rebuild
from stainwise.cellnet.view import HALO
from stainwise.io.cell_model import BUILT_IN, read_cell_model
from stainwise.network.export import load_weights
from stainwise.network.session import Session


def test_a_short_rebuild_learns(tmp_path):
    rebuild(tmp_path / "model.zip", effort=0.002)
    (network,) = read_cell_model(tmp_path / "model.zip")
    assert network.provenance["rounds"][0]["loss"] < 0.55  # guessing scores 0.69


@pytest.mark.parametrize(("exported", "error"), [("floats", 1e-4), ("integers", 0.02)])
def test_the_built_in_graph_and_weights_are_one_network(exported, error):
    (stored,) = read_cell_model(BUILT_IN)
    network = build_cell_network()
    load_weights(network, stored.weights)
    session = Session(stored.graph if exported == "integers" else cell_graph(network))
    examples = list(simulated_examples(7, 0, stored.cell_area))
    found = [session(input_planes(e.stretched, e.mask), context_row(e.context, e.mask.shape[1])) for e in examples]
    expected = network(network_inputs(examples))
    assert np.corrcoef(np.ravel(found), np.ravel(expected))[0, 1] > 0.99
    assert np.abs(expit(found) - expit(expected)).mean() < error


def test_the_network_looks_no_further_than_the_halo():
    rng, session = np.random.default_rng(0), Session(read_cell_model(BUILT_IN)[0].graph)
    stretched, mask = rng.random((96, 288), np.float32), rng.integers(-1, 2, (96, 288), np.int8)

    def logits(left, right, part=None):
        planes = input_planes(stretched[:, left:right], mask[:, left:right], part)
        return session(planes, context_row(np.zeros(CONTEXT), 2 * planes.shape[1] - 2))

    whole = logits(0, 288)[:, 48:96]  # pixels 96 to 192
    reach = HALO + MARGIN
    part = logits(96 - reach, 192 + reach, np.s_[:, MARGIN:-MARGIN])
    assert np.array_equal(part[:, HALO // 2 : -HALO // 2], whole)
    assert not np.array_equal(logits(80, 208)[:, 8:-8], whole)
