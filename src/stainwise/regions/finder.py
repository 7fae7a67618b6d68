"""From planes to named regions: propose candidates, weigh each, and keep the best that do not overlap."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from stainwise.io.region_model import RegionModel
from stainwise.network.session import Session
from stainwise.progress import track
from stainwise.regions.colors import compose
from stainwise.regions.correction import transfer_color
from stainwise.regions.evidence import Stains, agreement
from stainwise.regions.features import ColorFeatures
from stainwise.regions.field import DEFAULT_CELL_RADIUS
from stainwise.regions.maps import predict_maps
from stainwise.regions.patches import Patch, largest_part, outline, pieces
from stainwise.regions.proposals import learned_candidates, opinion
from stainwise.regions.stages import stage_candidates
from stainwise.regions.trees import Trees

SOURCES = ("learned", "color", "saturation")
MIN_PROBABILITY = 0.4
_MISFIT = 0.35  # an outline this far from the network's depth keeps 1/e of its probability
_HOPELESS = 0.2  # a candidate that the network alone puts below this is not worth measuring
_MAX_OVERLAP = 0.3
_GAP = 1.5  # pixels between neighbours, so that no way of drawing them makes them share a pixel
_MIN_RADIUS = 2.0


@dataclass(frozen=True)
class Candidate:
    """`probabilities` starts with the background; `agreements` has the ontology's evidence for each label."""

    source: str
    patch: Patch
    probabilities: np.ndarray
    agreements: np.ndarray


class Survey:
    """One image, its illumination corrected, as a model's network and features see it."""

    def __init__(self, planes: np.ndarray, model: RegionModel, threads: int | None) -> None:
        self.model = model
        self.radius = max((model.cell_radius or DEFAULT_CELL_RADIUS) / model.shrink, _MIN_RADIUS)
        self.maps = predict_maps(Session(model.network), planes, threads)
        self.rgb = transfer_color(compose(planes, ("blue", *model.colors)), np.array(model.reference))
        self._colors = ColorFeatures(self.rgb, model.settings.color_classes)
        self._stains = Stains(planes, self.radius)

    def proposals(self) -> Iterator[tuple[str, Patch]]:
        least, most = self.model.areas
        for patch in learned_candidates(self.maps.depth, least, most):
            yield "learned", patch
        # Here all stages see the whole image: an early candidate that fails must not hide a later one.
        stages, classes = self.model.settings.stages or (), self.model.settings.color_classes
        for source, patch in stage_candidates(self.rgb, stages, self.radius, classes, residual=False):
            if least <= patch.area <= most:
                yield source, patch

    def features(self, patch: Patch) -> np.ndarray:
        """The network's votes and misfit, the colour features, the staining, and the agreement with each label."""
        staining = self._stains(patch)
        evidence = [agreement(staining, roles) for roles in self.model.roles]
        return np.concatenate([opinion(patch, self.maps), self._colors(patch), *staining, evidence])


def blend(network: np.ndarray, trees: np.ndarray, error: float) -> np.ndarray:
    """The mean of two opinions, discounted by the outline's misfit; what the labels lose goes to the background."""
    labels = (network[1:] + trees[1:]) / 2 * np.exp(-((error / _MISFIT) ** 2))
    return np.array([1 - labels.sum(), *labels])


def weigh(survey: Survey) -> Iterator[Candidate]:
    trees, labels = Trees(survey.model.trees), len(survey.model.labels)
    for source, patch in track(list(survey.proposals()), "Naming"):
        said = opinion(patch, survey.maps)
        if blend(said[:-1], said[:-1], said[-1])[1:].max() < _HOPELESS:
            continue
        features = survey.features(patch)
        probabilities = blend(said[:-1], trees(features), said[-1])
        yield Candidate(source, patch, probabilities, features[-labels:])


def constrained(candidate: Candidate, allowed: Sequence[bool]) -> Candidate:
    """A label that is ruled out gives its probability to the background, not to a label that looks less likely."""
    labels = candidate.probabilities[1:] * allowed
    return Candidate(candidate.source, candidate.patch, np.array([1 - labels.sum(), *labels]), candidate.agreements)


def select(candidates: Sequence[Candidate], shape: tuple[int, ...], least: float = MIN_PROBABILITY) -> list[Candidate]:
    """The likeliest first, each less what earlier ones cover. One that is largely the same thing is dropped."""
    owners, areas = np.zeros(shape, np.int32), [0]
    chosen: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda each: -each.probabilities[1:].max()):
        if candidate.probabilities[1:].max() < max(least, np.finfo(float).tiny):
            break
        patch = candidate.patch
        under, shared = np.unique(patch.of(owners), return_counts=True)
        covers = any(count > _MAX_OVERLAP * areas[other] for other, count in zip(under, shared, strict=True) if other)
        if covers or shared[under > 0].sum() > _MAX_OVERLAP * patch.area:
            continue
        free = patch.mask & (owners[patch.window.slices] == 0)
        patch = max(pieces(free, patch.window.top, patch.window.left), key=lambda piece: piece.area)
        areas.append(patch.area)
        owners[patch.window.slices][patch.mask] = len(areas) - 1
        chosen.append(Candidate(candidate.source, patch, candidate.probabilities, candidate.agreements))
    return chosen


def separate_outlines(patches: Sequence[Patch], shrink: float, shape: tuple[int, int]) -> list[shapely.Polygon]:
    """Smooth outlines inside an image of this shape, each giving way to those before it. One may be left empty."""
    frame = shapely.box(0, 0, shape[1], shape[0])
    shapes = [outline(patch, shrink).intersection(frame) for patch in patches]
    index = shapely.STRtree(shapes)
    for number, own in enumerate(shapes):
        earlier = [shapes[other] for other in index.query(own, "dwithin", _GAP) if other < number]
        margins = shapely.buffer(earlier, _GAP, join_style="mitre", mitre_limit=2)
        shapes[number] = largest_part(own.difference(shapely.union_all(margins)))
    return shapes
