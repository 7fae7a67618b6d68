import numpy as np
import pytest

from stainwise.io.region_settings import COLOR_CLASSES
from stainwise.regions.features import ColorFeatures, feature_names
from stainwise.regions.patches import Patch
from stainwise.windows import Window


def measure(classes):
    rgb = np.zeros((50, 60, 3), np.uint8)
    rgb[12:22, 12:22] = (0, 255, 0)
    rgb[15:19, 15:19] = 0
    rgb[15:19, 35:39] = (0, 102, 0)
    rgb[:5] = (255, 0, 0)
    values = ColorFeatures(rgb, classes)(Patch(Window(10, 10, 40, 50), np.ones((30, 40), bool)))
    return dict(zip(feature_names(classes), values, strict=True))


def test_features_of_a_ring_and_a_dim_square():
    features = measure(COLOR_CLASSES)
    expected = {
        "region_area": 1200,
        "region_eccentricity": 29 / 39,
        "region_convexity": 1,
        "percent (red)": 0,
        "percent (green)": 100 / 1200,
        "contour_count (green)": 2,
        "distance_mean (green)": 20 / 50,
        "area_mean (green)": 50 / 1200,
        "area_variance (green)": (34 / 1200) ** 2,
        "perimeter_mean (green)": (36 + 12) / 2,
        "har_mean (green)": 0.08,
        "largest_contour_har (green)": 0.16,
        "largest_contour_value_mean (green)": 1,
        "largest_contour_value_variance (green)": 0,
        "contour_count (black)": 2,
    }
    assert len(features) == 179
    assert {name: features[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_other_color_classes():
    features = measure({"bright": [[[0, 0, 200], [179, 255, 255]]]})
    assert len(features) == 8 + 19
    assert features["percent (bright)"] == pytest.approx(84 / 1200)
