"""The ontology's say: which structures may be reported, and how well a region's staining fits each of them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stainwise.errors import InputError
from stainwise.io.lut import Lut, Structure
from stainwise.io.metadata import Metadata
from stainwise.names import match_name, with_near_matches
from stainwise.progress import log
from stainwise.regions.maps import input_tables
from stainwise.regions.patches import Patch, inner_distance

Roles = Sequence[str | None]  # per probe: interior, surrounding, negated, or None where the ontology is silent

_POSITIVE = 0.5  # halfway from the tissue's median to its brightest pixels, on the scale of `input_tables`
_WALL = 2.0  # cell radii
_SECTORS = 16
_FILLED = 0.15  # a probe that covers this share of a region is fully present


class Staining(NamedTuple):
    """Per plane, nuclei first.

    The positive share of the region and of its core; the share of directions in which its wall is positive; and
    the mean level in its core, in its wall and just outside.
    """

    inside: np.ndarray
    in_core: np.ndarray
    around: np.ndarray
    core: np.ndarray
    wall: np.ndarray
    outside: np.ndarray


class Stains:
    """Measures the staining of regions of one image."""

    def __init__(self, planes: np.ndarray, radius: float) -> None:
        self._planes, self._tables, self._radius = planes, input_tables(planes), radius

    def __call__(self, patch: Patch) -> Staining:
        window, mask = patch.padded(int(self._radius) + 1, self._planes.shape[1:])
        levels = np.stack(
            [table[plane[window.slices]] for table, plane in zip(self._tables, self._planes, strict=True)]
        )
        depth = inner_distance(mask)
        core = depth > min(_WALL * self._radius, depth.max() / 2)
        outside = ~mask & (inner_distance(~mask) <= self._radius)
        wall, positive = mask & ~core, levels > _POSITIVE
        rows, columns = np.nonzero(wall | outside)
        centre = np.mean(np.nonzero(mask), axis=1)
        sectors = (np.arctan2(rows - centre[0], columns - centre[1]) / (2 * np.pi) * _SECTORS % _SECTORS).astype(int)
        sizes = np.bincount(sectors)
        lit = [np.bincount(sectors, plane[rows, columns]) > 0.08 * sizes for plane in positive]

        def mean(values: np.ndarray, where: np.ndarray) -> np.ndarray:
            return values[:, where].sum(axis=1) / max(np.count_nonzero(where), 1)

        around = np.sum(lit, axis=1) / max(np.count_nonzero(sizes), 1)
        shares = mean(positive, mask), mean(positive, core)
        return Staining(*shares, around, mean(levels, core), mean(levels, wall), mean(levels, outside))


def agreement(staining: Staining, roles: Roles) -> float:
    """From 0 to 1: the probes that belong inside fill the region, those around it ring it, the negated are absent."""
    present = np.minimum(staining.inside[1:] / _FILLED, 1)
    seen = [present[i] if role == "interior" else staining.around[i + 1] for i, role in enumerate(roles) if role]
    wanted = [value for value, role in zip(seen, filter(None, roles), strict=True) if role != "negated"]
    absent = [1 - present[i] for i, role in enumerate(roles) if role == "negated"]
    return float(np.mean(wanted or [1]) * np.prod(absent))


def roles_of(structure: Structure | None, probes: Sequence[str], lut: Lut) -> list[str | None]:
    return [lut.role(structure, probe) if structure else None for probe in probes]


def allowed_structures(probes: Sequence[str], metadata: Metadata, lut: Lut) -> list[Structure]:
    return lut.allowed_structures(probes, metadata.age, metadata.species, metadata.organ)


def split_probes(probes: Sequence[str], structures: Sequence[Structure], lut: Lut) -> tuple[list[str], list[str]]:
    """The probes that fill structures, and those that only surround them. An unknown probe counts as filling."""
    outlined = [structure for structure in structures if not structure.is_area] or structures
    roles = {probe: {lut.role(structure, probe) for structure in outlined} for probe in probes}
    walls = [probe for probe in probes if "surrounding" in roles[probe] and "interior" not in roles[probe]]
    return [probe for probe in probes if probe not in walls], walls


def structures_of(labels: Sequence[str], terms: Mapping[str, str], lut: Lut) -> list[Structure | None]:
    """Each label's structure: the one that `terms` maps it to, else the one of its own name, if any."""
    mapped = {}
    for label, term in terms.items():
        if (known := match_name(label, labels)) is None:
            raise InputError(f"--term maps {with_near_matches(label, labels)}, which is none of {', '.join(labels)}")
        if lut.structure(term) is None:
            raise InputError(f"--term names {with_near_matches(term, lut.structures)}, which the ontology lacks")
        mapped[known] = term
    return [lut.structure(mapped.get(label, label)) for label in labels]


def reportable(
    labels: Sequence[str],
    structures: Sequence[Structure | None],
    probes: Sequence[str],
    missing: Sequence[str],
    metadata: Metadata,
    lut: Lut,
) -> list[bool]:
    """Which labels a model may give in an image with these probes, when it was also trained on `missing` ones."""
    allowed, verdicts = allowed_structures(probes, metadata, lut), []
    for label, structure in zip(labels, structures, strict=True):
        # A blank plane would pass for a negative stain. Where the ontology is silent, any probe may be the one needed.
        needed = [p for p in missing if structure is None or lut.protein(p) is None or lut.role(structure, p)]
        if structure is not None and structure not in allowed:
            log.warning("%r is not reported: the ontology rules it out for this age, organ or panel", label)
        elif needed:
            log.warning("%r is not reported: the image lacks %s, by which the model knows it", label, ", ".join(needed))
        verdicts.append((structure is None or structure in allowed) and not needed)
    return verdicts
