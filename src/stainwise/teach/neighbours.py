"""Provisional labels for the cells around the labelled ones.

Shown only a few dozen cells, the network learns them by heart. A linear rule on a few measurements does not, so it
labels the hundreds of neighbours in the same thumbnails, and the network learns from all of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture

from stainwise.call.levels import spaced_sample
from stainwise.cellnet.examples import Example
from stainwise.labels import CellPixels

_SHARPNESS = 2.0  # the rule's penalty makes it too modest
_KINDS = (4, 5, 6, 8)  # no one number suits every stain
_FITTED_CELLS = 3000


class Neighbours:
    """`examples` have a number on each cell, 1 on the labelled one; `maps` are the built-in network's for them."""

    def __init__(self, examples: Sequence[Example], positive: np.ndarray, maps: np.ndarray) -> None:
        self._examples, self._positive = examples, positive
        measured = [_measure(example, each) for example, each in zip(examples, maps, strict=True)]
        pooled = np.concatenate(measured)
        pooled = (pooled - pooled.mean(axis=0)) / (pooled.std(axis=0) + 1e-6)
        starts = np.cumsum([len(each) for each in measured])[:-1]
        self._measured = np.split(np.column_stack([pooled, *_memberships(pooled)]), starts)

    def labelled(self, rows: np.ndarray) -> list[Example]:
        """Every example, with the rule's probabilities as its neighbours' targets. Only `rows` teach the rule."""
        rule = LogisticRegression(class_weight="balanced")
        rule.fit([self._measured[row][0] for row in rows], self._positive[rows])
        examples = []
        for example, measured, positive in zip(self._examples, self._measured, self._positive, strict=True):
            cells = CellPixels(example.cells)
            targets = expit(_SHARPNESS * (measured @ rule.coef_[0] + rule.intercept_)).astype(np.float16)
            targets[0] = positive
            examples.append(replace(example, target=cells.scatter(np.repeat(targets, cells.areas))))
        return examples


def _memberships(measured: np.ndarray) -> Iterator[np.ndarray]:
    """The unlabelled cells show what kinds of cell there are, so that a few labels need only name each kind."""
    fitted = measured[spaced_sample(len(measured), _FITTED_CELLS)]
    for kinds in _KINDS:
        mixture = GaussianMixture(
            min(kinds, len(fitted)), tol=0.003, reg_covar=0.02, init_params="k-means++", random_state=kinds
        )
        yield mixture.fit(fitted).predict_proba(measured)


def _measure(example: Example, probabilities: np.ndarray) -> np.ndarray:
    """A row per cell: its brightness from core to border, its grain, and the built-in network's opinion."""
    cells = CellPixels(example.cells)
    depth = cells.gather(cv2.distanceTransform((example.mask == 1).astype(np.uint8), cv2.DIST_L2, 3))
    depth = depth / np.repeat(np.maximum.reduceat(depth, cells.starts) + 1e-3, cells.areas)
    level = np.log(example.stretched.astype(np.float32).clip(0, 3) + 0.1)

    def mean(plane: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return cells.sums(cells.gather(plane) * (weights + 1e-4)) / cells.sums(weights + 1e-4)

    core, middle, border = (mean(level, np.exp(-(((depth - at) / 0.3) ** 2))) for at in (1, 0.4, 0))
    grain = mean(np.abs(level - cv2.GaussianBlur(level, (0, 0), 1)), depth)
    score = mean(probabilities, np.ones_like(depth))
    odds = np.log(score + 0.02) - np.log(1.02 - score)
    return np.column_stack([core, middle, border, core - middle, middle - border, grain, odds])
