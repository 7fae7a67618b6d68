"""The network's pixel input and output as bytes. This runs on every pixel of every channel, so curves are tables."""

from collections.abc import Callable

import cv2
import numpy as np

from stainwise.cellnet.inputs import compress
from stainwise.labels import cell_borders

PLANES = 12  # three for each pixel of a 2 x 2 square
UNIT, ZERO = 1 / 45, 96  # a byte stands for UNIT * (byte - ZERO)
_SURROUNDINGS = 21  # about two cells across
MARGIN = 16  # the planes are wrong only this near to the edge of what they were made from
_STEPS = 2048  # of a table, from 0 to 1
_DARKEST, _BRIGHTEST_AROUND, _SUREST = -1.0, 1.5, 16.0


def _table(curve: Callable[[np.ndarray], np.ndarray], start: float) -> np.ndarray:
    return np.rint(curve(start + np.arange(1 << 16) / _STEPS)).clip(0, 255).astype(np.uint8)


def _places(values: np.ndarray, start: float) -> np.ndarray:
    """Where the values lie in a table; those beyond it get its ends."""
    return cv2.addWeighted(values, _STEPS, values, 0, -start * _STEPS, dtype=cv2.CV_16U)


def _at_most(values: np.ndarray, limit: float) -> np.ndarray:
    return cv2.threshold(values, limit, 0, cv2.THRESH_TRUNC)[1]


_LEVEL = _table(lambda stretched: compress(stretched) / UNIT + ZERO, _DARKEST)
_CONTRAST = _table(lambda excess: np.arcsinh(20 * excess) / 2 / UNIT + ZERO, _DARKEST - _BRIGHTEST_AROUND)
_PROBABILITY = _table(lambda logit: 255 / (1 + np.exp(-logit)), -_SUREST)


def mask_plane(labels: np.ndarray) -> np.ndarray:
    """1 inside a cell, -1 on its border and 0 outside."""
    return (labels != 0).view(np.int8) - 2 * cell_borders(labels).view(np.int8)


def input_planes(stretched: np.ndarray, mask: np.ndarray, part: tuple[slice, slice] | None = None) -> np.ndarray:
    """The level, the contrast and the mask of `part` and a rim of one pixel, in squares of 2 x 2, channels last.

    An integer convolution on so few planes is twice as fast once they are packed like this.
    """
    # Past 32 bits, OpenCV's conversion wraps round instead of saturating.
    places = _places(_at_most(stretched.astype(np.float32, copy=False), 1000), _DARKEST)
    # Against a bright uneven background the level flattens a stain; the contrast keeps it.
    ceiling = (_BRIGHTEST_AROUND - _DARKEST) * _STEPS
    around = cv2.blur(_at_most(places, ceiling), (_SURROUNDINGS, _SURROUNDINGS))
    planes = (
        cv2.LUT(places, _LEVEL),
        cv2.LUT(cv2.addWeighted(places, 1, around, -1, ceiling), _CONTRAST),
        cv2.convertScaleAbs(mask, alpha=1 / UNIT, beta=ZERO),
    )
    rimmed = (cv2.copyMakeBorder(plane[part or ()], 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=ZERO) for plane in planes)
    pairs = [plane.view(np.uint16) for plane in rimmed]
    return cv2.merge([plane[row::2] for plane in pairs for row in (0, 1)]).view(np.uint8)


def as_floats(planes: np.ndarray) -> np.ndarray:
    """What the bytes stand for, which is what Keras is given."""
    return (planes.astype(np.float32) - ZERO) * np.float32(UNIT)


def probability_bytes(logits: np.ndarray) -> np.ndarray:
    """Probabilities on 0..255, flattened."""
    return cv2.LUT(_places(logits.reshape(len(logits), -1), -_SUREST), _PROBABILITY).ravel()
