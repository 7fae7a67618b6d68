"""What a reader should check before trusting a sample's results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from stainwise.io.lut import CellType, Lut
from stainwise.io.results import ABSENT, NOT_ASSESSABLE, PRESENT
from stainwise.phenotype.rules import UNKNOWN
from stainwise.report.page import counted, percent

DOUBTFUL_SHARE = 0.15
UNKNOWN_SHARE = 0.2
PAIR_SHARE, PAIR_CELLS = 0.15, 10
UNEXPECTED_SHARE = 0.1
_MOST_PAIRS = 6


@dataclass(frozen=True)
class Finding:
    """Each item is some words, and the id of the part of the page that they point to."""

    title: str
    advice: str
    items: Sequence[tuple[str, str]] = ()


def anchor(column: int) -> str:
    return f"marker-{column + 1}"


def is_doubtful(var: pd.DataFrame) -> pd.Series:
    """Many cells are borderline, or more are borderline than positive."""
    many = var["doubtful_fraction"] > np.minimum(DOUBTFUL_SHARE, np.maximum(var["positive_fraction"], 0.01))
    return (var["status"] == PRESENT) & many


def marker_findings(var: pd.DataFrame) -> Iterator[Finding]:
    def listed(chosen: pd.Series, detail: pd.Series | None = None) -> list[tuple[str, str]]:
        return [
            (var.index[column] + ("" if detail is None else f" ({detail.iloc[column]})"), anchor(column))
            for column in np.flatnonzero(chosen).tolist()
        ]

    if items := listed((var["status"] == NOT_ASSESSABLE) & (var["source"] != "name")):
        yield Finding(
            f"{counted(len(items), 'marker')} could not be assessed",
            "No cell is called positive, but that does not mean the cells are negative. Check the stain.",
            items,
        )
    if items := listed(var["status"] == ABSENT):
        yield Finding(
            f"{counted(len(items), 'marker')} absent",
            "No cell is positive. If you expect one here, look at its brightest cells: the stain may have failed.",
            items,
        )
    if items := listed(is_doubtful(var), var["doubtful_fraction"].map(percent) + " borderline"):
        yield Finding(
            f"{counted(len(items), 'marker')} with doubtful calls",
            "Many cells could be called either way. Look at the examples; --labels or --gates corrects the calls.",
            items,
        )
    if items := listed(var["source"] == "table"):
        yield Finding(
            f"{counted(len(items), 'marker')} called without pixels",
            "These calls rest on mean intensities alone. They are better with the image and mask.",
            items if len(items) < len(var) else (),
        )


def pair_findings(markers: Sequence[str], calls: np.ndarray, lut: Lut) -> Iterator[Finding]:
    """Markers that each identify a cell type, and that the ontology puts on no cell together.

    `calls` is markers by cells. Of the pairs that confuse the same two types, only the worst is listed.
    """
    identifying = {}
    for column, marker in enumerate(markers):
        if protein := lut.protein(marker):
            types = [cell for cell in lut.cell_types.values() if any(map(protein.is_a, cell.identified_by))]
            if types and calls[column].any():
                identifying[column] = min(types, key=lambda cell: len(cell.parents)), set(protein.cell_types)
    totals = {column: np.count_nonzero(calls[column]) for column in identifying}
    worst: dict[frozenset[str], tuple[int, str, str]] = {}
    for pair in combinations(identifying, 2):
        rarer, other = sorted(pair, key=totals.__getitem__)
        (one, carriers), (two, other_carriers) = identifying[rarer], identifying[other]
        if carriers & other_carriers or _related(one, two):
            continue
        both = np.count_nonzero(calls[rarer] & calls[other])
        if both >= max(PAIR_CELLS, PAIR_SHARE * totals[rarer]):
            words = (
                f"{markers[rarer]} ({one.label}) with {markers[other]} ({two.label}): {both:,} cells, "
                f"{percent(both / totals[rarer])} of those with {markers[rarer]}"
            )
            key = frozenset((one.label, two.label))
            worst[key] = max(worst.get(key, (0, "", "")), (int(both), words, anchor(rarer)))
    if worst:
        yield Finding(
            "Cells positive for markers that do not belong together",
            "Likely spill-over from a touching cell, two cells in one outline, or a call that is too generous. "
            "Each such cell is given the type with the stronger evidence.",
            [(words, target) for _, words, target in sorted(worst.values(), reverse=True)[:_MOST_PAIRS]],
        )


def _related(one: CellType, other: CellType) -> bool:
    return one.is_a(other.label) or other.is_a(one.label)


def type_findings(obs: pd.DataFrame) -> Iterator[Finding]:
    if obs.empty:
        yield Finding("There are no cells", "The mask or table is empty. Check the segmentation.")
    elif "phenotype" not in obs:
        yield Finding("The cells have no types", "No rules were applied. Give rules for this panel with --phenotypes.")
    elif (share := (obs["phenotype"] == UNKNOWN).mean()) > UNKNOWN_SHARE:
        yield Finding(
            f"{percent(share)} of the cells are of unknown type",
            "They meet no rule. The panel may lack their marker, a stain may be weak, or the mask may outline debris.",
            [("Where they lie", "types")],
        )
    if "unexpected_in_region" in obs and "region" in obs:
        shares = obs["unexpected_in_region"].groupby(obs["region"], observed=True).agg(["mean", "sum"])
        high = shares[(shares["mean"] > UNEXPECTED_SHARE) & (shares["sum"] >= PAIR_CELLS)]
        if len(high):
            yield Finding(
                "Cell types that the ontology does not expect in their region",
                "They are flagged in the column unexpected_in_region, and their type is not changed.",
                [(f"{label} ({percent(share)} of its cells)", "regions") for label, share in high["mean"].items()],
            )
