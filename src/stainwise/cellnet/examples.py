"""Training examples for the cell network, and batches of random crops from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stainwise.cellnet.inputs import context_planes, input_planes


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
        planes, contexts, targets = zip(
            *(_crop(rng, examples[index], size) for index in rng.integers(len(examples), size=batch)), strict=True
        )
        inputs = [np.ascontiguousarray(np.moveaxis(np.stack(part), 1, -1)) for part in (planes, contexts)]
        yield inputs, np.stack(targets)


def _crop(rng: np.random.Generator, example: Example, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    top, left = (rng.integers(side - size + 1) for side in example.mask.shape)
    down, across, transpose = rng.choice([1, -1], 3)

    def cut(plane: np.ndarray) -> np.ndarray:
        piece = plane[top : top + size, left : left + size][::down, ::across]
        return (piece.T if transpose < 0 else piece).astype(np.float32, order="C")

    planes = input_planes(cut(example.stretched), cut(example.mask))
    return planes, context_planes(example.context, (size, size)), np.stack([cut(example.target), cut(example.cells)])
