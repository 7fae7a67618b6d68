import numpy as np

from stainwise.regions.patches import rasterize
from stainwise.simulate.structures import structure_field
from stainwise.windows import Window


def test_fields_are_seeded_and_stained_as_outlined():
    planes, regions = structure_field(3, 384)
    assert np.array_equal(planes, structure_field(3, 384)[0])
    assert not np.array_equal(planes, structure_field(4, 384)[0])
    assert len({region.label for region in regions}) == 4
    for region in regions:
        _, sox9, _, acta2 = rasterize(region.shape, Window(0, 0, 384, 384)).of(planes).mean(axis=1)
        assert (sox9 > 20) == (region.label == "distal acinar tubule bud")
        assert (acta2 > 20) == (region.label in ("bronchiole", "blood vessel"))
