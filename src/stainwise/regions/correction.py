"""Evening out illumination within an image, and colour between images."""

import cv2
import numpy as np

from stainwise.io.region_settings import COLOR_CLASSES
from stainwise.regions.colors import color_mask

_TRUE_BLUE = 120
_MAX_GAIN = 2.0
_GRID = 24
_SAMPLE = 1 << 20


def thinned(image: np.ndarray) -> np.ndarray:
    """About a million evenly spread pixels, which is enough for any statistic."""
    step = max(1, int(np.sqrt(image.shape[0] * image.shape[1] / _SAMPLE)))
    return np.ascontiguousarray(image[::step, ::step])


def tissue_sample(planes: np.ndarray) -> np.ndarray:
    """A row of values per plane, from pixels that are not empty glass, however little tissue there is."""
    sample = np.stack([thinned(plane).ravel() for plane in planes])
    brightest = sample.max(axis=0)
    lit = brightest[brightest >= cv2.threshold(brightest, 0, 1, cv2.THRESH_OTSU)[0]]
    return sample[:, brightest >= 0.3 * np.median(lit)]


def illumination_gain(nuclei: np.ndarray) -> np.ndarray:
    """The factor, on a coarse grid, that undoes a bivariate Gaussian fitted to the brightness of the nuclei.

    The logarithm of a Gaussian is a quadratic, so the fit is linear. The gain is 1 at the average nucleus.
    """
    values = thinned(nuclei)
    lit = (values > cv2.threshold(values, 0, 1, cv2.THRESH_OTSU)[0] / 2).astype(np.float32)
    share = cv2.resize(lit, (_GRID, _GRID), interpolation=cv2.INTER_AREA).ravel()
    total = cv2.resize(lit * values, (_GRID, _GRID), interpolation=cv2.INTER_AREA).ravel()
    used = share > 0.25
    if used.sum() < _GRID:
        return np.ones((_GRID, _GRID), np.float32)
    y, x = np.mgrid[-1 : 1 : _GRID * 1j, -1 : 1 : _GRID * 1j].reshape(2, -1)
    terms = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    fitted = terms @ np.linalg.lstsq(terms[used], np.log(total[used] / share[used]))[0]
    gain = np.exp(np.clip(fitted[used].mean() - fitted, -np.log(_MAX_GAIN), np.log(_MAX_GAIN)))
    return gain.reshape(_GRID, _GRID).astype(np.float32)


def correct_illumination(planes: np.ndarray) -> np.ndarray:
    """8-bit planes, the first of them the nuclei, as if evenly lit. Black stays black."""
    gain = cv2.resize(illumination_gain(planes[0]), planes.shape[:0:-1], interpolation=cv2.INTER_LINEAR)
    return np.stack([cv2.multiply(plane, gain, dtype=cv2.CV_8U) for plane in planes])


def distance_from_blue(rgb: np.ndarray) -> float:
    """How far the mean hue of the nuclei is from pure blue; the nearest image of a set is its reference."""
    hsv = cv2.cvtColor(thinned(rgb), cv2.COLOR_RGB2HSV)
    hues = hsv[..., 0][color_mask(hsv, ["blue"], COLOR_CLASSES) > 0]
    return abs(float(hues.mean()) - _TRUE_BLUE) if hues.size else np.inf


def _tissue(rgb: np.ndarray) -> np.ndarray:
    return 1 - color_mask(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV), ["black"], COLOR_CLASSES)


def color_profile(rgb: np.ndarray) -> np.ndarray:
    """Means (first row) and standard deviations of L, a and b, over tissue so that empty space has no say."""
    sample = thinned(rgb)
    return np.array(cv2.meanStdDev(cv2.cvtColor(sample, cv2.COLOR_RGB2Lab), mask=_tissue(sample)))[..., 0]


def transfer_color(rgb: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The picture with the `color_profile` of a reference. Lumens keep their black."""
    mean, spread = color_profile(rgb)
    table = (np.arange(256)[:, None] - mean) * (reference[1] + 1) / (spread + 1) + reference[0]
    lab = cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), np.clip(table.round(), 0, 255).astype(np.uint8)[:, None])
    return cv2.copyTo(cv2.cvtColor(lab, cv2.COLOR_Lab2RGB), _tissue(rgb), rgb.copy())
