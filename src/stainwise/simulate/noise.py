"""Smooth random fields that are functions of position, so that tiles rendered apart join without a seam."""

from functools import cache

import cv2
import numpy as np
from scipy import ndimage

from stainwise.windows import Window

_SIDE = 1024
_GRAIN = 2.0


@cache
def _texture() -> np.ndarray:
    white = np.random.default_rng(0).standard_normal((_SIDE, _SIDE), np.float32)
    smooth = ndimage.gaussian_filter(white, _GRAIN, mode="wrap")
    return smooth / smooth.std()


class Noise:
    """A field of unit variance whose blobs have a radius of about `size` pixels, `stretch` times that one way."""

    def __init__(self, rng: np.random.Generator, size: float, stretch: float = 1.0) -> None:
        angle = rng.uniform(0, 2 * np.pi)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        self._matrix = turn * _GRAIN / size / [[stretch], [1]]
        self._origin = rng.uniform(0, _SIDE, 2)

    def over(self, window: Window) -> np.ndarray:
        corner = (self._matrix @ [window.left, window.top] + self._origin) % _SIDE
        return cv2.warpAffine(
            _texture(),
            np.column_stack([self._matrix, corner]),
            window.shape[::-1],
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_WRAP,
        )

    def at(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        points = (self._matrix @ np.stack([x, y]) + self._origin[:, np.newaxis]) % _SIDE
        return ndimage.map_coordinates(_texture(), points[::-1], order=1, mode="grid-wrap")


def blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(plane, (0, 0), sigma) if sigma > 0.2 else plane


def ramp(values: np.ndarray) -> np.ndarray:
    """A soft step from 0 to 1 between -1 and 1."""
    return np.clip(0.5 + 0.5 * values, 0, 1)


def warp(planes: list[np.ndarray], shifts: list[np.ndarray]) -> list[np.ndarray]:
    """Each pixel takes the value of the one that is so many rows and columns away."""
    shape = planes[0].shape
    axes = np.arange(shape[0])[:, np.newaxis], np.arange(shape[1])
    rows, columns = (
        np.clip(np.rint(axis + shift), 0, size - 1).astype(np.int32)
        for axis, shift, size in zip(axes, shifts, shape, strict=True)
    )
    source = rows * shape[1] + columns
    return [plane.take(source) for plane in planes]
