"""The true shapes of simulated cells in one window, and the imperfect mask that a segmenter would draw of them."""

from dataclasses import dataclass

import cv2
import numpy as np

from stainwise.labels import cell_borders
from stainwise.simulate.layout import Layout
from stainwise.simulate.noise import Noise, ramp, warp
from stainwise.windows import Window


@dataclass(frozen=True)
class Segmenter:
    """How the mask departs from the truth. Lengths are in cell diameters."""

    cytoplasm: float = 0.9  # share of the cytoplasm that outlines take in; 0 gives a nuclear mask
    margin: float = 0.0  # added around that
    slip: float = 0.04
    missed: float = 0.02
    merged: float = 0.0
    split: float = 0.0
    gaps: bool = False  # a line of background between touching cells


@dataclass(frozen=True)
class Section:
    """Planes over `window`. Cell planes hold the cell's place in the layout plus one, and 0 outside cells."""

    window: Window
    cells: np.ndarray
    nuclei: np.ndarray  # 1 inside a nucleus
    depth: np.ndarray  # pixels from the cell's edge
    tissue: np.ndarray  # 1 in tissue, fading to 0 past its edge
    mask: np.ndarray  # as `cells`; the second half of a split cell adds the number of cells


class Microtome:
    """Cuts sections of one layout."""

    def __init__(self, rng: np.random.Generator, layout: Layout, segmenter: Segmenter) -> None:
        self.layout, self._segmenter = layout, segmenter
        self._wobble = [Noise(rng, 0.3 * layout.diameter) for _ in range(2)]
        self._slip = [Noise(rng, 0.6 * layout.diameter) for _ in range(2)]
        self._bulge = Noise(rng, 0.45 * layout.diameter)
        self._fate = rng.random(len(layout) + 1)

    def cut(self, window: Window) -> Section:
        """Shapes are right from three cell diameters inside the window's edge."""
        layout = self.layout
        nearest, distance = _nearest_nucleus(self._draw_nuclei(window))
        nearest, distance = _warp([nearest, distance], self._wobble, 0.055 * layout.diameter, window)
        reach = np.append(0, layout.reach).astype(np.float32)[nearest]
        reach *= np.exp(layout.lopsided * self._bulge.over(window))
        cells = np.where(distance <= reach, nearest, 0)
        depth = cv2.distanceTransform((~cell_borders(cells) & (cells > 0)).astype(np.uint8), cv2.DIST_L2, 3)
        tissue = ramp(6 * (layout.tissue.over(window) - layout.tissue_level) + 1)
        outline = self._segmenter.cytoplasm * reach + self._segmenter.margin * layout.diameter
        mask = self._segment(np.where(distance <= outline, nearest, 0), window)
        return Section(window, cells, ((distance == 0) & (cells > 0)).astype(np.float32), depth, tissue, mask)

    def _draw_nuclei(self, window: Window) -> np.ndarray:
        layout = self.layout
        first, last = np.searchsorted(layout.y, [window.top, window.bottom])
        near = first + np.flatnonzero((layout.x[first:last] >= window.left) & (layout.x[first:last] < window.right))
        nuclei = np.zeros(window.shape, np.int32)
        for cell in near[np.argsort(-layout.radius[near])].tolist():
            width, stretch = max(2 * layout.radius[cell] - 1, 1), layout.elongation[cell] ** 0.5
            centre = (layout.x[cell] - window.left, layout.y[cell] - window.top)
            box = (centre, (width * stretch, width / stretch), np.degrees(layout.angle[cell]))
            cv2.ellipse(nuclei, box, (cell + 1,), cv2.FILLED)
        return nuclei

    def _segment(self, mask: np.ndarray, window: Window) -> np.ndarray:
        faults, fate = self._segmenter, self._fate
        if faults.merged:
            left, right = mask[:, :-1], mask[:, 1:]
            joins = (left != right) & (left > 0) & (right > 0) & (fate[right] > 1 - faults.merged)
            owner = np.arange(len(fate), dtype=np.int32)
            owner[right[joins]] = left[joins]
            mask = owner[mask]
        if faults.split:
            chosen = (mask > 0) & (np.abs(fate[mask] - 0.6) < faults.split / 2)
            beyond = np.arange(window.left, window.right) > np.append(0, self.layout.x)[mask]
            second_half = np.where(chosen & beyond, len(self.layout), 0).astype(np.int32)
        else:
            second_half = np.zeros_like(mask)
        mask = np.where(fate[mask] < faults.missed, 0, mask + second_half)
        (mask,) = _warp([mask], self._slip, faults.slip * self.layout.diameter, window)
        if faults.gaps:
            mask[1:][(mask[1:] != mask[:-1]) & (mask[:-1] > 0)] = 0
            mask[:, 1:][(mask[:, 1:] != mask[:, :-1]) & (mask[:, :-1] > 0)] = 0
        return mask


def _nearest_nucleus(nuclei: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not nuclei.any():
        return nuclei, np.full(nuclei.shape, np.inf, np.float32)
    distance, pixel = cv2.distanceTransformWithLabels(
        (nuclei == 0).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return nuclei[nuclei > 0][pixel - 1], distance


def _warp(planes: list[np.ndarray], fields: list[Noise], amount: float, window: Window) -> list[np.ndarray]:
    return warp(planes, [amount * field.over(window) for field in fields])
