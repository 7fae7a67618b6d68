"""From light to stored numbers: counting noise, and what cameras and later processing add."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Detector:
    """Levels are on the scale where a typical positive cell has brightness 1."""

    photons: float = 120.0  # counted per pixel at brightness 1
    dark: float = 0.01  # counts that come with no tissue
    read_noise: float = 0.005
    offset: float = 0.1
    subtracted: float = 0.0  # taken off afterwards, with the rest clipped at zero
    thresholded: float = 0.0  # pixels below this were set to zero
    saturation: float = np.inf
    hot_pixels: float = 0.0  # share of the pixels
    levels: float = 2000.0  # stored value at brightness 1


def detect(rng: np.random.Generator, light: np.ndarray, detector: Detector) -> np.ndarray:
    """Whole numbers, as float32."""
    expected = (light + detector.dark) * detector.photons
    if detector.photons < 30:
        counts = rng.poisson(expected).astype(np.float32)
    else:
        counts = expected + np.sqrt(expected) * rng.standard_normal(light.shape, np.float32)
    value = counts / np.float32(detector.photons) + np.float32(detector.offset - detector.subtracted)
    if detector.read_noise:
        value += np.float32(detector.read_noise) * rng.standard_normal(light.shape, np.float32)
    hot = rng.integers(value.size, size=rng.poisson(detector.hot_pixels * value.size))
    value.ravel()[hot] += rng.lognormal(2, 1, len(hot))
    value[value < detector.thresholded] = 0
    return np.rint(np.minimum(value, detector.saturation) * detector.levels).astype(np.float32)
