import numpy as np

from stainwise.io.region_settings import COLOR_CLASSES
from stainwise.regions.colors import color_mask, compose, unmix
from stainwise.regions.correction import color_profile, correct_illumination, distance_from_blue, transfer_color
from stainwise.simulate.structures import structure_field

COLORS = ("blue", "green", "red", "white")


def test_the_color_classes_partition_hsv():
    hsv = np.mgrid[:180, :256:2, 1:256:2].reshape(3, 180, -1).transpose(1, 2, 0).astype(np.uint8)
    assert (sum(color_mask(hsv, [name], COLOR_CLASSES) for name in COLOR_CLASSES) == 1).all()


def test_unmixing_loses_nothing():
    rgb = np.random.default_rng(0).integers(0, 256, (3, 20, 20), np.uint8)
    assert np.array_equal(compose(np.stack(unmix(rgb, COLORS)), COLORS), np.dstack(rgb))


def test_a_tilted_gaussian_is_undone_and_black_stays_black():
    y, x = np.mgrid[-1:1:300j, -1:1:400j]
    nuclei = np.random.default_rng(0).random(x.shape) < 0.6
    lit = 200 * nuclei * np.exp(-0.2 * ((x - 0.3) ** 2 + y**2 + 0.5 * x * y))
    corrected = correct_illumination(np.stack([lit, lit / 2]).astype(np.uint8))
    assert lit[nuclei].std() > 15
    assert corrected[0][nuclei].std() < 3
    assert corrected[1][nuclei].std() < 2
    assert not corrected[:, ~nuclei].any()


def test_color_transfer_moves_mean_and_spread_toward_the_reference():
    reference = compose(structure_field(0, 256)[0], COLORS)
    cast = (reference * [0.6, 0.7, 0.8] + [0, 35, 0]).astype(np.uint8)
    wanted, moved = color_profile(reference), transfer_color(cast, color_profile(reference))
    assert (
        np.abs(color_profile(moved) - wanted).sum(axis=1) < np.abs(color_profile(cast) - wanted).sum(axis=1) / 3
    ).all()
    assert np.array_equal(moved[cast.max(axis=2) < 64], cast[cast.max(axis=2) < 64])
    assert distance_from_blue(reference) < distance_from_blue(cast)
