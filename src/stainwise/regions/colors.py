"""Colours: from a composite to one plane per stain and back, and the classes that partition HSV space."""

from collections.abc import Sequence

import cv2
import numpy as np

from stainwise.io.region_settings import ColorClasses

# The RGB components in which a stain of each colour is shown.
DISPLAY = {
    "green": (1,),
    "red": (0,),
    "white": (0, 1, 2),
    "yellow": (0, 1),
    "cyan": (1, 2),
    "magenta": (0, 2),
    "blue": (2,),
}

# The classes in which a stain appears, alone or over blue nuclei.
APPEARS_AS = {
    "green": ("green", "cyan"),
    "red": ("red", "violet"),
    "white": ("white", "gray"),
    "yellow": ("yellow",),
    "cyan": ("cyan",),
    "magenta": ("violet",),
    "blue": ("blue",),
}


def unmix(rgb: Sequence[np.ndarray], colors: Sequence[str]) -> list[np.ndarray]:
    """One plane per colour. Mixed colours take their share first, as much as all their components hold."""
    left, planes = list(rgb), {}
    for color in sorted(set(colors), key=lambda name: (-len(DISPLAY[name]), name)):
        planes[color] = np.minimum.reduce([left[component] for component in DISPLAY[color]])
        for component in DISPLAY[color]:
            left[component] = left[component] - planes[color]
    return [planes[color] for color in colors]


def compose(planes: np.ndarray, colors: Sequence[str]) -> np.ndarray:
    """The 8-bit RGB picture of 8-bit planes."""
    rgb: list[np.ndarray] = [np.zeros(planes.shape[1:], np.uint8) for _ in range(3)]
    for plane, color in zip(planes, colors, strict=True):
        for component in DISPLAY[color]:
            rgb[component] = cv2.add(rgb[component], plane)
    return np.dstack(rgb)


def color_mask(hsv: np.ndarray, names: Sequence[str], classes: ColorClasses) -> np.ndarray:
    """1 where a pixel is in any of the named classes."""
    mask = np.zeros(hsv.shape[:2], np.uint8)
    for name in names:
        for low, high in classes[name]:
            mask |= cv2.inRange(hsv, np.array(low), np.array(high)).view(np.uint8)
    return mask & 1
