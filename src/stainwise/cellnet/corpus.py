"""Random simulated fields, prepared as the network will see real ones."""

from collections.abc import Iterator

import cv2
import numpy as np

from stainwise.cellnet.examples import Example
from stainwise.cellnet.grid import Grid
from stainwise.cellnet.inputs import Patch, context_vector, profile_channel, stretch
from stainwise.cellnet.planes import mask_plane
from stainwise.labels import CellPixels
from stainwise.simulate.detector import detect
from stainwise.simulate.layout import lay_out
from stainwise.simulate.section import Microtome
from stainwise.simulate.stain import Stain
from stainwise.simulate.variety import Variety
from stainwise.windows import Window

STAINS_PER_TISSUE = 6
_SIDE = 272
_DIAMETER = 14.5


def simulated_examples(seed: int, tissue: int, working_area: float, *, flawed: bool = False) -> Iterator[Example]:
    """Several stains of one small tissue; none if it happens to hold almost no cell."""
    rng = np.random.default_rng([seed, tissue])
    variety = Variety(rng, flawed=flawed)
    layout = lay_out(rng, (_SIDE, _SIDE), variety.architecture(_DIAMETER))
    section = Microtome(rng, layout, variety.segmenter()).cut(Window(0, 0, _SIDE, _SIDE))
    # Cells are drawn at one size; instruments with larger pixels are had by binning.
    side = int(_SIDE * rng.uniform(0.4, 0.9)) if rng.random() < 0.35 else _SIDE
    mask = Grid(_SIDE / side).resample_labels(section.mask, (side, side))
    areas = CellPixels(mask).areas
    if len(areas) < 40:
        return
    area = float(np.median(areas))
    grid = Grid.for_cells(area * rng.lognormal(0, 0.12), working_area)
    shape = (int(side / grid.step) // 8 * 8,) * 2
    source = grid.source(Window.of(shape)).slices
    labels = grid.resample_labels(mask[source], shape)
    patch, plane, cells = Patch(labels), mask_plane(labels), labels.astype(np.uint16)

    for _ in range(STAINS_PER_TISSUE):
        compartment, share, ions = variety.compartment(), variety.share_positive(), variety.counts_ions()
        positive = variety.positive(layout, share)
        pattern = variety.pattern(compartment, present=share > 0)
        background = variety.background(compartment, present=share > 0, ions=ions)
        light = Stain(rng, layout, positive, pattern, background, variety.optics()).light(section)
        detector = variety.detector(area, background.diffuse + background.sticky, ions=ions)
        pixels = detect(rng, cv2.resize(light, (side, side), interpolation=cv2.INTER_AREA), detector)
        channel = grid.resample(pixels[source], shape)
        target = np.concatenate([[False], positive, positive])[labels]
        rare = 0 < share < 0.1 and rng.random() < 0.3
        sampled = _without_positives(labels, target) if rare else patch
        if flawed and share > 0.3 and rng.random() < 0.35:
            sampled = _with_fewer_positives(rng, labels, target)
        profile = profile_channel([channel], [sampled])
        told = compartment if rng.random() < 0.85 else None
        context = context_vector(profile, told, area / grid.step**2 / working_area, grid.step)
        yield Example(stretch(channel, profile).clip(-1, 30).astype(np.float16), plane, context, target, cells)


def _without_positives(labels: np.ndarray, target: np.ndarray) -> Patch:
    """On a slide where positive cells are very rare, the channel's profile is that of the negative ones."""
    near = cv2.dilate(target.astype(np.uint8), np.ones((5, 5), np.uint8))
    return Patch(np.where(near, 0, labels))


def _with_fewer_positives(rng: np.random.Generator, labels: np.ndarray, target: np.ndarray) -> Patch:
    """A field within a tumour or a follicle has far more positive cells than the slide whose profile it gets."""
    dropped = rng.random(int(labels.max()) + 1) > rng.uniform(0.05, 0.4)
    return Patch(np.where(target & dropped[labels], 0, labels))
