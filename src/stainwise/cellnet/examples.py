"""Training examples for the cell network, and batches of random crops from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stainwise.cellnet.inputs import context_row
from stainwise.cellnet.planes import as_floats, input_planes


@dataclass(frozen=True)
class Example:
    """One channel of one field, on the network's grid."""

    stretched: np.ndarray
    mask: np.ndarray  # from `mask_plane`
    context: np.ndarray
    target: np.ndarray  # true on every pixel of a positive cell
    cells: np.ndarray  # a small number of its own on each cell that has a label, and 0 elsewhere


def crop_batches(
    rng: np.random.Generator, examples: Sequence[Example], *, size: int, batch: int
) -> Iterator[tuple[list[np.ndarray], np.ndarray]]:
    """Endless batches of turned and flipped crops, channels last; the targets hold `target` and `cells`."""
    while True:
        crops = [_crop(rng, examples[index], size) for index in rng.integers(len(examples), size=batch)]
        yield network_inputs(crops), np.array([(crop.target, crop.cells) for crop in crops], np.float32)


def network_inputs(examples: Sequence[Example]) -> list[np.ndarray]:
    planes = np.stack([input_planes(example.stretched, example.mask) for example in examples])
    return [as_floats(planes), np.stack([context_row(each.context, each.mask.shape[1]) for each in examples])]


def _crop(rng: np.random.Generator, example: Example, size: int) -> Example:
    top, left = (rng.integers(side - size + 1) for side in example.mask.shape)
    down, across, transpose = rng.choice([1, -1], 3)

    def cut(plane: np.ndarray) -> np.ndarray:
        piece = plane[top : top + size, left : left + size][::down, ::across]
        return np.ascontiguousarray(piece.T if transpose < 0 else piece)

    return Example(cut(example.stretched), cut(example.mask), example.context, cut(example.target), cut(example.cells))
