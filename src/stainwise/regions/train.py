"""`regions train`: from a folder of outlined images to a model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import shapely

from stainwise.errors import InputError
from stainwise.io.image import open_image
from stainwise.io.lut import Lut, read_lut
from stainwise.io.metadata import read_metadata
from stainwise.io.outlined_folder import outlined_images
from stainwise.io.polygons import UNCLASSIFIED, Outlines, connected
from stainwise.io.region_model import RegionModel, write_region_model
from stainwise.io.region_settings import read_settings
from stainwise.progress import log
from stainwise.regions import evidence
from stainwise.regions.colors import compose
from stainwise.regions.correction import color_profile, correct_illumination, distance_from_blue
from stainwise.regions.crops import Example
from stainwise.regions.field import Field, Panel, resolve_panel, same_probe
from stainwise.regions.finder import Survey
from stainwise.regions.patches import Patch, overlap, rasterize
from stainwise.regions.stages import with_stages
from stainwise.regions.trees import fit_trees
from stainwise.windows import Window

STEPS = 2400
MAX_LABELS = 64
MAX_TRAINING_PIXELS = 100_000_000
_TYPICAL_RADIUS = 14  # images are reduced until the median structure has about this radius in pixels
_MATCH, _MISS = 0.55, 0.4  # between these IoUs a candidate is neither a structure nor a failure
_MIN_AREA, _MIN_TYPICAL_AREA = 4, 25


def train_regions(
    images: Path,
    out: Path,
    *,
    lut: Path | None = None,
    markers: Path | None = None,
    settings: Path | None = None,
    terms: Mapping[str, str] | None = None,
    steps: int = STEPS,
    seed: int = 0,
    threads: int | None = None,
) -> RegionModel:
    """`terms` maps labels that the ontology lacks to its structures."""
    outlined = _named(outlined_images(images), images)
    if out.is_dir() or out.resolve() in {path.resolve() for path in (*outlined, *images.glob("*json"))}:
        raise InputError(f"{out} is a folder or an input; give --out the name of a model file, such as regions.zip")
    table, source, chosen = read_lut(lut), images / "metadata.json", read_settings(settings)
    metadata = read_metadata(source)
    labels = sorted({region.label for outlines in outlined.values() for region in outlines.regions})
    structures = evidence.structures_of(labels, terms or {}, table)
    panels = {path: resolve_panel(open_image(path), metadata, source, table, markers) for path in outlined}
    panel = next(iter(panels.values()))
    table.warn_of_unknown(panel.probes)
    allowed = evidence.allowed_structures(panel.probes, metadata, table)
    for label, structure in zip(labels, structures, strict=True):
        if structure is None:
            log.warning("%r is not in the ontology, so nothing constrains it; --term can map it to a structure", label)
        elif structure not in allowed:
            log.warning("The ontology rules out %r for %s, so it is never reported in such images", label, source)
    if not find_spec("tensorflow"):
        raise InputError("training needs TensorFlow; install stainwise[train]")

    areas = np.array([region.shape.area for outlines in outlined.values() for region in outlines.regions])
    if np.median(areas) < _MIN_TYPICAL_AREA:
        raise InputError(
            f"the outlines in {images} cover {np.median(areas):.2g} pixels each; outline in full-resolution pixels"
        )
    shrink = max(1, round(np.sqrt(np.median(areas) / np.pi) / _TYPICAL_RADIUS))
    _refuse_unusable(outlined, panels, shrink, table)
    examples = [
        training_example(Field(open_image(path), panels[path], shrink, threads), outlines, labels, panel.probes, table)
        for path, outlines in outlined.items()
    ]
    counts = Counter(labels[label - 1] for example in examples for label in example.labels)
    log.info("Training at 1/%d scale on %s", shrink, ", ".join(f"{n} of {label}" for label, n in counts.most_common()))
    from stainwise.regions.learn import train_network  # only now, with the input checked, load TensorFlow

    pictures = (compose(example.planes, panel.all_colors) for example in examples)
    model = RegionModel(
        labels=labels,
        terms=[structure.label if structure else None for structure in structures],
        roles=[evidence.roles_of(structure, panel.probes, table) for structure in structures],
        probes=list(panel.probes),
        colors=list(panel.colors),
        has_nuclei=panel.has_nuclei,
        shrink=shrink,
        cell_radius=metadata.scale,
        areas=[max(float(np.percentile(areas, 2)) / 3 / shrink**2, _MIN_AREA), float(areas.max()) * 10 / shrink**2],
        reference=color_profile(min(pictures, key=distance_from_blue)).tolist(),
        settings=with_stages(chosen, panel, allowed, table),
        network=train_network(examples, len(labels), steps=steps, seed=seed, threads=threads),
        trees=b"",
    )
    features, classes = classifier_examples(model, examples, threads)
    model = replace(model, trees=fit_trees(features, classes, len(labels) + 1, seed))
    write_region_model(out, model)
    return model


def _named(outlined: Mapping[Path, Outlines], folder: Path) -> dict[Path, Outlines]:
    """One structure per outline, with one spelling per label and none that lacks a label."""
    spelling: dict[str, str] = {}
    named = {}
    for path, outlines in outlined.items():
        regions = [region for region in outlines.regions if region.label != UNCLASSIFIED]
        if len(regions) < len(outlines.regions):
            log.warning("%s: %d outlines with no class are left out", path, len(outlines.regions) - len(regions))
        regions = [replace(each, label=spelling.setdefault(each.label.casefold(), each.label)) for each in regions]
        named[path] = Outlines(connected(regions), outlines.full)
    if not 0 < len(spelling) <= MAX_LABELS:
        raise InputError(f"the outlines in {folder} have {len(spelling)} labels; training needs 1 to {MAX_LABELS}")
    if "background" in spelling:
        raise InputError(
            f"{folder} has the label {spelling['background']!r}, which is whatever is not outlined; remove it"
        )
    if not any(outlines.full for outlines in named.values()):
        raise InputError(f'no image in {folder} is "full", so nothing shows the background; outline one completely')
    return named


def _refuse_unusable(outlined: Mapping[Path, Outlines], panels: Mapping[Path, Panel], shrink: int, lut: Lut) -> None:
    first, pixels = next(iter(panels)), 0
    for path, outlines in outlined.items():
        height, width = open_image(path).shape
        pixels += height * width // shrink**2
        frame = shapely.box(0, 0, width, height)
        for region in outlines.regions:
            if region.shape.intersection(frame).area < region.shape.area / 10:
                raise InputError(
                    f"{path} is {width} x {height} pixels, but a {region.label} lies at "
                    f"{region.shape.centroid.x:.0f}, {region.shape.centroid.y:.0f}; outline in full-resolution pixels"
                )
        if missing := [probe for probe in panels[first].probes if not same_probe(probe, panels[path].probes, lut)]:
            raise InputError(f'{path} lacks {", ".join(missing)}, which {first} has; list the shared "probes"')
    if pixels > MAX_TRAINING_PIXELS:
        raise InputError(
            f"the images in {first.parent} hold {pixels // 10**6} megapixels at 1/{shrink} scale, past the limit for "
            f"training, {MAX_TRAINING_PIXELS // 10**6}; crop them to the outlined parts"
        )


def training_example(field: Field, outlines: Outlines, labels: list[str], probes: Sequence[str], lut: Lut) -> Example:
    planes = correct_illumination(field.planes_of(probes, lut))
    patches, numbers = [], []
    for region in outlines.regions:
        shape = _to_border(region.shape, field.image.shape, 3 * field.shrink)
        patch = rasterize(shape, Window.of(planes.shape[1:]), field.shrink)
        if patch.area >= _MIN_AREA:
            patches.append(patch)
            numbers.append(labels.index(region.label) + 1)
    return Example(planes, patches, numbers, outlines.full)


def _to_border(shape: shapely.Geometry, size: tuple[int, int], margin: float) -> shapely.Geometry:
    """People stop just short of the border where a structure leaves the image; that is no edge to learn."""
    far = np.array(size[::-1])
    moved = shapely.transform(shape, lambda p: np.select([p < margin, p > far - margin], [0, far + margin / 3], p))
    return moved if moved.is_valid and moved.area else shape


def classifier_examples(
    model: RegionModel, examples: Sequence[Example], threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The features and class of the true outlines and of the real candidates, whose failures are the background."""
    features, classes = [], []
    for example in examples:
        survey = Survey(example.planes, model, threads)
        boxes = shapely.STRtree([shapely.box(*patch.window) for patch in example.patches])
        for patch in [*example.patches, *(patch for _, patch in survey.proposals())]:
            near = boxes.query(shapely.box(*patch.window))
            iou, label = max(((_iou(patch, example.patches[i]), example.labels[i]) for i in near), default=(0, 0))
            # Where not everything is outlined, a candidate that touches no outline may well be right.
            if iou >= _MATCH or (iou <= _MISS and (example.full or iou > _MISS / 4)):
                features.append(survey.features(patch))
                classes.append(label if iou >= _MATCH else 0)
    return np.array(features), np.array(classes)


def _iou(first: Patch, second: Patch) -> float:
    shared = overlap(first, second)
    return shared / (first.area + second.area - shared)
