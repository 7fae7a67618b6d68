"""How well a network does on thumbnails that it was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stainwise.cellnet.examples import Example

_CENTRE = 0.25  # of a thumbnail's width: about one cell
_COVERED = 0.1  # a thin ring covers little more


@dataclass(frozen=True)
class Quality:
    iou: float  # of pixels
    f1: float  # of cells


def assess(probabilities: np.ndarray, examples: Sequence[Example], positive: np.ndarray) -> Quality:
    """Only pixels with a label count. With no cell mask, a cell is called if a tenth of the centre is foreground."""
    known, target = np.stack([e.cells for e in examples]) == 1, np.stack([e.target for e in examples])
    found = (probabilities > 0.5) & known
    if known.all():
        edge = round(len(found[0]) * (1 - _CENTRE) / 2)
        called = found[:, edge:-edge, edge:-edge].mean(axis=(1, 2)) > _COVERED
    else:
        called = probabilities.mean(axis=(1, 2), where=known) > 0.5
    return Quality(
        round(float((found & target).sum() / max((found | target).sum(), 1)), 3),
        round(float(2 * (called & positive).sum() / max(called.sum() + positive.sum(), 1)), 3),
    )
