import numpy as np
from scipy.ndimage import uniform_filter
from scipy.special import expit

from stainwise.cellnet.inputs import compress
from stainwise.cellnet.planes import UNIT, as_floats, input_planes, probability_bytes


def test_the_bytes_are_within_a_step_of_plain_numpy():
    rng = np.random.default_rng(0)
    stretched = (rng.lognormal(-1, 1.5, (32, 48)) - 0.5).clip(max=28).astype(np.float32)
    mask = rng.integers(-1, 2, stretched.shape, np.int8)
    packed = as_floats(input_planes(stretched, mask)).reshape(17, 25, 3, 2, 2)
    planes = packed.transpose(2, 0, 3, 1, 4).reshape(3, 34, 50)
    contrast = np.arcsinh(20 * (stretched - uniform_filter(stretched.clip(max=1.5), 21, mode="mirror"))) / 2
    expected = np.pad([compress(stretched), contrast, mask], ((0, 0), (1, 1), (1, 1)))
    assert np.abs(planes - expected).max() < UNIT


def test_values_beyond_the_tables_get_their_ends():
    mask = np.zeros((16, 16), np.int8)
    for extreme, end in ((1e30, 32), (np.inf, 32), (-1e30, -1)):
        far, near = (input_planes(np.full((16, 16), value, np.float32), mask) for value in (extreme, end))
        assert np.array_equal(far, near)
    logits = np.linspace(-40, 40, 4000, dtype=np.float32).reshape(10, 100, 4)
    assert np.abs(probability_bytes(logits) - 255 * expit(logits.ravel())).max() < 0.52
