"""Each cell's structure, and each structure's cells."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely
from anndata import AnnData

from stainwise.anatomy.areas import find_areas, is_part
from stainwise.anatomy.locate import containing, signed_distances
from stainwise.anatomy.terms import cell_terms
from stainwise.errors import InputError
from stainwise.io.anatomy import COLUMNS, DISTANCE_TO, FOUND, GIVEN, count_types, forget_anatomy, store_anatomy
from stainwise.io.lut import CellType, Lut, Structure
from stainwise.io.polygons import Region
from stainwise.memory import give_back_memory
from stainwise.names import match_name, with_near_matches
from stainwise.phenotype.rules import UNKNOWN


def join_regions(
    cells: AnnData, regions: Sequence[Region] | None, lut: Lut, distance_to: Sequence[str] = (), threads: int | None = 1
) -> None:
    """Add the anatomy to `cells`. With no `regions`, areas are found from the cell types."""
    targets = labels_meant(distance_to, regions, lut)
    forget_anatomy(cells)
    points, types, source = cell_points(cells), phenotypes(cells), FOUND if regions is None else GIVEN
    placed = np.isfinite(points).all(axis=1)
    points = points if placed.all() else points[placed]
    terms = cell_terms(cells, types, lut)
    if regions is None:
        regions = find_areas(points, types.codes[placed], terms, lut)
    give_back_memory()
    shapes, labels = np.array([region.shape for region in regions], object), [region.label for region in regions]
    holder = np.full(cells.n_obs, -1, np.int32)
    holder[placed] = containing(points, shapes)
    by_label = {label: lut.structure(label) for label in labels}
    structures = [by_label[label] for label in labels]
    odd = {label: _unexpected(structure, terms, lut) for label, structure in by_label.items()}
    unexpected = np.array([*(odd[label] for label in labels), [False] * len(terms)], bool)

    def distances(to: np.ndarray, within: np.ndarray) -> np.ndarray:
        found = np.full(cells.n_obs, np.nan, np.float32)
        found[placed] = signed_distances(points, to, within, threads).round(1) + 0.0  # no "-0"
        return found

    cells.obs.rename(columns={name: f"table_{name}" for name in COLUMNS}, inplace=True)
    if regions:
        cells.obs["region"] = _by_cell(labels, holder)
        cells.obs["region_id"] = holder + 1
        cells.obs["region_term"] = _by_cell([each.id if each else None for each in structures], holder)
        cells.obs["region_distance"] = distances(shapes, holder[placed])
        cells.obs["unexpected_in_region"] = unexpected[holder, types.codes]
    for label in targets:
        merged = shapely.get_parts(shapely.union_all(shapes[np.array(labels, object) == label]))
        cells.obs[DISTANCE_TO + label] = distances(merged, containing(points, merged))

    counts = count_types(holder, len(shapes), types)
    table = structure_table(regions, lut)
    table["cells"] = counts.sum(axis=1)
    table["cells_per_megapixel"] = (1e6 * table["cells"] / table["Area"]).round(1)
    table["unexpected_cells"] = (counts * unexpected[:-1]).sum(axis=1)
    table["evidence"] = pd.Series(_evidence(counts, structures, terms), dtype=object)
    store_anatomy(cells, table, shapes, source)
    give_back_memory()


def structure_table(regions: Sequence[Region], lut: Lut) -> pd.DataFrame:
    """What is known of each structure without its cells."""
    shapes = np.array([region.shape for region in regions], object)
    by_label = {label: lut.structure(label) for label in {region.label for region in regions}}
    terms = [by_label[region.label] for region in regions]
    x, y = shapely.get_coordinates(shapely.centroid(shapes)).round(1).T
    texts = {
        "region": [region.label for region in regions],
        "term": [term.label if term else "" for term in terms],
        "term_id": [term.id if term else "" for term in terms],
    }
    table = pd.DataFrame(texts, dtype=object).assign(X_centroid=x, Y_centroid=y)
    table.insert(0, "region_id", np.arange(1, len(regions) + 1))
    return table.assign(Area=np.maximum(shapely.area(shapes).round(1), 0.1))


def cell_points(cells: AnnData) -> np.ndarray:
    """Centroids count from the first pixel's centre and outlines from its corner; these are in the outlines' frame."""
    if {"X_centroid", "Y_centroid"} <= set(cells.obs):
        return cells.obs[["X_centroid", "Y_centroid"]].to_numpy(float) + 0.5
    if "spatial" in cells.obsm:
        return np.asarray(cells.obsm["spatial"], float)[:, :2] + 0.5
    return np.full((cells.n_obs, 2), np.nan)


def phenotypes(cells: AnnData) -> pd.Categorical:
    """Every cell's type, with Unknown for those that have none."""
    if "phenotype" not in cells.obs:
        return pd.Categorical.from_codes(np.zeros(cells.n_obs, np.int8), [UNKNOWN])
    types = pd.Categorical(cells.obs["phenotype"])
    return (
        types.set_categories(types.categories.union([UNKNOWN], sort=False)).fillna(UNKNOWN)
        if types.isna().any()
        else types
    )


def _unexpected(structure: Structure | None, terms: Sequence[CellType | None], lut: Lut) -> list[bool]:
    return [bool(structure and term and lut.expects(structure, term.label) is False) for term in terms]


def _by_cell(names: Sequence[str | None], holder: np.ndarray) -> pd.Categorical:
    codes, distinct = pd.factorize(np.array([*names, None], object), sort=True)
    return pd.Categorical.from_codes(codes[holder], pd.Index(distinct, dtype=object))


def labels_meant(names: Sequence[str], regions: Sequence[Region] | None, lut: Lut) -> list[str]:
    """The labels that the user's `names` stand for, among `regions` or else among the areas that can be found."""
    areas = [label for label, structure in lut.structures.items() if structure.is_area]
    labels = areas if regions is None else list(dict.fromkeys(region.label for region in regions))
    meant = []
    for name in names:
        same_term = (label for label in labels if lut.structure(name) and lut.structure(label) == lut.structure(name))
        if (label := match_name(name, labels) or next(same_term, None)) is None:
            raise InputError(
                f"--distance-to names {with_near_matches(name, labels)}, but the regions are "
                f"{', '.join(labels[:10]) or 'none'}; give one of these"
            )
        meant.append(label)
    return meant


def _evidence(
    counts: np.ndarray, structures: Sequence[Structure | None], terms: Sequence[CellType | None]
) -> list[str]:
    """How much of each structure is made of the cell types that the ontology lists as its parts."""
    parts = {}
    for kind in filter(None, dict.fromkeys(structures)):
        chosen = np.array([is_part(term, kind) for term in terms], bool)
        seen = [label for label in kind.cell_types if any(term and term.is_a(label) for term in terms)]
        parts[kind.label] = counts @ chosen, " or ".join(seen)
    totals, evidence = counts.sum(axis=1), []
    for number, structure in enumerate(structures):
        own, named = parts[structure.label] if structure else (totals, "")
        total = totals[number]
        evidence.append(f"{named}: {own[number] / total:.0%} of {total:,} cells" if named and total else "")
    return evidence
