"""The biology of the simulated slide: its areas, its cell types and the antibodies that tell them apart."""

from dataclasses import dataclass, replace

import numpy as np

from stainwise.simulate.layout import LYMPHOID, Layout
from stainwise.simulate.noise import Noise
from stainwise.simulate.stain import Background, Optics, Pattern

AREAS = ("T-cell zone", "epithelium or tumour", "stroma", "B-cell follicle")  # the layout's zones, then follicles


@dataclass(frozen=True)
class CellType:
    name: str
    markers: tuple[str, ...]
    shares: tuple[float, float, float, float]  # of the cells in each of AREAS


CELL_TYPES = (
    CellType("Epithelial cell", ("ECAD",), (0, 0.9, 0, 0)),
    CellType("B cell", ("CD45", "CD20"), (0.08, 0, 0.02, 0.84)),
    CellType("CD4 T cell", ("CD45", "CD3", "CD4"), (0.48, 0.01, 0.05, 0.09)),
    CellType("CD8 T cell", ("CD45", "CD3", "CD8"), (0.26, 0.06, 0.04, 0.01)),
    CellType("Regulatory T cell", ("CD45", "CD3", "CD4", "FOXP3"), (0.07, 0, 0.01, 0.01)),
    CellType("Macrophage", ("CD45", "CD68"), (0.05, 0.03, 0.1, 0.03)),
    CellType("Dendritic cell", ("CD45", "CD11c"), (0.06, 0, 0.02, 0.02)),
    CellType("Smooth muscle cell", ("SMA",), (0, 0, 0.66, 0)),
    CellType("Endothelial cell", ("CD31",), (0, 0, 0.1, 0)),
)
DIVIDING = (0.05, 0.2, 0.02, 0.25)  # share of Ki67 cells in each of AREAS

# The rules that name those types: parent, name, and the marker that must be positive.
RULES = (
    ("all", "Epithelial cell", "ECAD"),
    ("all", "Immune cell", "CD45"),
    ("all", "Smooth muscle cell", "SMA"),
    ("all", "Endothelial cell", "CD31"),
    ("Immune cell", "T cell", "CD3"),
    ("Immune cell", "B cell", "CD20"),
    ("Immune cell", "Macrophage", "CD68"),
    ("Immune cell", "Dendritic cell", "CD11c"),
    ("T cell", "CD4 T cell", "CD4"),
    ("T cell", "CD8 T cell", "CD8"),
    ("CD4 T cell", "Regulatory T cell", "FOXP3"),
)

_SURFACE = Pattern(membrane=1, cytoplasm=0.15, caps=0.25)
_NUCLEAR = Pattern(nucleus=1, spread=0.35, patchiness=0.15, granules=0.3)
PATTERNS = {
    "DNA": replace(_NUCLEAR, spread=0.15, granules=0.15),
    "CD45": _SURFACE,
    "CD3": _SURFACE,
    "ECAD": replace(_SURFACE, cytoplasm=0.3, caps=0.1),
    "Ki67": replace(_NUCLEAR, spread=0.45, granules=0.5),
    "CD20": _SURFACE,
    "CD8": _SURFACE,
    "SMA": Pattern(cytoplasm=1),
    "FOXP3": _NUCLEAR,
    "CD68": Pattern(cytoplasm=1, granules=0.5),
    "CD15": _SURFACE,  # no cell here has it: a dead channel
    "CD4": _SURFACE,
    "CD11c": replace(_SURFACE, cytoplasm=0.5, processes=0.6),
    "CD31": replace(_SURFACE, cytoplasm=0.5),
}

# In places the background is brighter than positive cells are elsewhere.
_UNEVEN = Background(diffuse=0.35, unevenness=0.7, aggregates=0.008)
CONDITIONS = {
    "mild": (Background(diffuse=0.15), Optics()),
    "uneven": (_UNEVEN, Optics(shading=0.2)),
    "hard": (
        replace(_UNEVEN, sticky=0.08, nuclear=0.06, off_target=0.25, debris=0.3, streaks=0.8, folds=0.6, edge=0.6),
        Optics(defocus=0.1, shading=0.25),
    ),
}


def assign_types(rng: np.random.Generator, layout: Layout, patch: float) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's place in AREAS and in CELL_TYPES."""
    follicle = (layout.zone == LYMPHOID) & (Noise(rng, patch * layout.diameter).at(layout.y, layout.x) > 0.3)
    area = np.where(follicle, 3, layout.zone)
    limits = np.cumsum([cell_type.shares for cell_type in CELL_TYPES], axis=0)
    draw = rng.random(len(layout))
    return area, sum((draw > limit[area] for limit in limits[:-1]), np.zeros(len(layout), int))


def true_calls(rng: np.random.Generator, marker: str, area: np.ndarray, types: np.ndarray) -> np.ndarray:
    if marker == "Ki67":
        return rng.random(len(area)) < np.take(DIVIDING, area)
    return np.array([marker == "DNA" or marker in cell_type.markers for cell_type in CELL_TYPES])[types]
