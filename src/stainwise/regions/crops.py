"""The region network's training examples: targets from outlines, and endless distorted crops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from stainwise.regions.maps import RIM, STEM, input_tables, network_input, signed_depth
from stainwise.regions.patches import Patch
from stainwise.windows import Window

CROP = 160
BATCH = 6
_BACKGROUND_DEPTH_WEIGHT = 0.03
_PASTE = 0.5


@dataclass(frozen=True)
class Example:
    """An outlined image. `labels` count from 1; unless `full`, what is not outlined is unknown, not background."""

    planes: np.ndarray
    patches: Sequence[Patch]
    labels: Sequence[int]
    full: bool


def targets(example: Example, label_weights: np.ndarray, typical_area: float) -> np.ndarray:
    """Per pixel: depth, its weight, the label, its weight.

    Depth is taught in and around structures and hardly at all elsewhere, so it outlines a doubtful structure as
    fully as a clear one, and the label's probability alone carries the doubt.
    """
    shape = example.planes.shape[1:]
    maps = np.empty((*shape, 4), np.float32)
    maps[:] = (-RIM, _BACKGROUND_DEPTH_WEIGHT * example.full, 0, example.full)
    for patch, label in zip(example.patches, example.labels, strict=True):
        wide = patch.padded(int(RIM * np.sqrt(patch.area / np.pi)) + 2, shape)
        depth, view = signed_depth(wide), maps[wide.window.slices]
        weight = label_weights[label] * min(1.5, (typical_area / patch.area) ** 0.25)
        nearest = depth > view[..., 0]
        view[nearest, 0] = depth[nearest]
        # The rim of a large structure is wide, and may hold small ones that were not outlined.
        view[nearest, 1] = np.where(depth[nearest] > -RIM / 2, weight, weight / 3)
        view[nearest & wide.mask, 2:] = (label, weight)
    return maps


class _Sampler:
    def __init__(self, examples: Sequence[Example], seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.structures = [(index, patch) for index, example in enumerate(examples) for patch in example.patches]
        labels = np.concatenate([example.labels for example in examples]).astype(int)
        counts = np.bincount(labels)
        self.chances = 1 / counts[labels] / (1 / counts[labels]).sum()
        weights = np.minimum((counts.max() / np.maximum(counts, 1)) ** 0.2, 2)
        typical = float(np.median([patch.area for _, patch in self.structures]))
        self.targets = [targets(example, weights, typical) for example in examples]
        self.inputs = [
            network_input(example.planes, input_tables(example.planes), Window.of(example.planes.shape[1:]))
            for example in examples
        ]

    def _view(self, index: int, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Inputs and targets around a point, turned, mirrored, stretched and bent, and where each pixel came from."""
        random = self.random
        turns = [np.array([[np.cos(a), -np.sin(a)], [np.sin(a), np.cos(a)]]) for a in random.uniform(0, 2 * np.pi, 2)]
        stretch = np.exp(random.uniform(-0.17, 0.17) + random.uniform(-0.15, 0.15) * np.array([1, -1]))
        matrix = turns[0] @ np.diag(stretch * (1, random.choice([-1, 1]))) @ turns[1]
        grid = np.dstack(np.meshgrid(*[np.arange(CROP) - (CROP - 1) / 2] * 2))
        bend = cv2.resize(random.normal(0, 2.5, (5, 5, 2)), (CROP, CROP), interpolation=cv2.INTER_CUBIC)
        source = (grid @ matrix + bend + centre).astype(np.float32)
        inputs = np.dstack([cv2.remap(plane, source, None, cv2.INTER_LINEAR) for plane in self.inputs[index]])
        return inputs, cv2.remap(self.targets[index], _coarser(source), None, cv2.INTER_NEAREST), source

    def _structure(self, spread: float) -> tuple[int, Patch, np.ndarray]:
        """A structure, each label being as likely as any other, and a point near it."""
        index, patch = self.structures[self.random.choice(len(self.structures), p=self.chances)]
        top, left, bottom, right = patch.window
        return index, patch, np.array([left + right, top + bottom]) / 2 + self.random.uniform(-spread, spread, 2)

    def _paste(self, inputs: np.ndarray, wanted: np.ndarray) -> None:
        """Lay a structure over a crop, so that a rare one is not known by its neighbours."""
        index, patch, centre = self._structure(0.35 * CROP)
        over, over_wanted, source = self._view(index, centre)
        source = source - np.array([patch.window.left, patch.window.top], np.float32)
        mask = cv2.dilate(cv2.remap(patch.mask.astype(np.float32), source, None, cv2.INTER_LINEAR), np.ones((5, 5)))
        inputs += cv2.blur(mask, (3, 3))[..., None] * (over - inputs)
        covered = _coarser(mask) > 0.5
        wanted[covered] = over_wanted[covered]

    def _restain(self, inputs: np.ndarray) -> np.ndarray:
        random, planes = self.random, inputs.shape[-1]
        mixing = np.diag(np.exp(random.normal(0, 0.15, planes))) + random.normal(0, 0.04, (planes, planes))
        if random.random() < 0.3:
            inputs = cv2.GaussianBlur(inputs, (0, 0), random.uniform(0.3, 0.8)).reshape(inputs.shape)
        noise = random.standard_normal(inputs.shape, np.float32) * np.float32(random.uniform(0, 0.08))
        return inputs @ mixing.astype(np.float32) + 0.06 * random.standard_normal((planes,), np.float32) + noise

    def crop(self) -> tuple[np.ndarray, np.ndarray]:
        index, _, centre = self._structure(0.4 * CROP)
        if self.random.random() < 0.65:
            index = int(self.random.integers(len(self.inputs)))
            centre = self.random.uniform(0.05, 0.95, 2) * self.inputs[index].shape[:0:-1]
        inputs, wanted, _ = self._view(index, centre)
        if self.random.random() < _PASTE:
            self._paste(inputs, wanted)
        return self._restain(inputs), wanted


def _coarser(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (CROP // STEM, CROP // STEM), interpolation=cv2.INTER_AREA)


def batches(examples: Sequence[Example], seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    sampler = _Sampler(examples, seed)
    while True:
        inputs, wanted = zip(*(sampler.crop() for _ in range(BATCH)), strict=True)
        yield np.stack(inputs), np.stack(wanted)
