"""A sample's anatomy: its place in the AnnData, and ID_regions.geojson and ID_structures.csv on disk."""

import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from anndata import AnnData

from stainwise.io.atomic import atomic_path
from stainwise.io.csv_out import write_csv
from stainwise.io.qupath import Properties, write_objects
from stainwise.io.results import read_results
from stainwise.names import sample_name
from stainwise.palette import FAINT, OTHER, Color, colors_of, type_colors
from stainwise.progress import log

ORIGIN = "join"
FOUND, GIVEN = "cell types", "outlines"
DISTANCE_TO = "distance_to_"
COLUMNS = ("region", "region_id", "region_term", "region_distance", "unexpected_in_region")
_KEY = "anatomy"
_MEASURED = ("region_id", "cells", "cells_per_megapixel", "unexpected_cells")


def regions_path(out: Path, sample: str) -> Path:
    return out / f"{sample}_regions.geojson"


def sample_of_regions(given: str | None, path: Path) -> str:
    return sample_name(given, path.with_name(path.stem.removesuffix("_regions") or path.stem))


def structures_path(out: Path, sample: str) -> Path:
    return out / f"{sample}_structures.csv"


def store_anatomy(cells: AnnData, structures: pd.DataFrame, shapes: np.ndarray, source: str) -> None:
    """The outlines travel with the cells, so that a report can never show one with another's."""
    outlines = shapely.to_wkb(shapely.geometrycollections(shapes)) if len(shapes) else b""
    cells.uns[_KEY] = {
        "source": source,
        "structures": structures.set_axis(pd.Index(structures["region_id"].astype(str).tolist(), dtype=object)),
        "outlines": np.frombuffer(outlines, np.uint8),
        "phenotype_checksum": _checksum(cells),
    }


def stored_source(cells: AnnData) -> str | None:
    """FOUND or GIVEN, or None if the cells were never joined."""
    return cells.uns.get(_KEY, {}).get("source")


def stored_structures(cells: AnnData) -> pd.DataFrame:
    return cells.uns[_KEY]["structures"]


def stored_shapes(cells: AnnData) -> np.ndarray:
    outlines = cells.uns[_KEY]["outlines"].tobytes()
    return shapely.get_parts(shapely.from_wkb(outlines)) if outlines else np.empty(0, object)


def is_outdated(cells: AnnData) -> bool:
    """Whether the cells or their types have changed since the join."""
    return _KEY in cells.uns and cells.uns[_KEY]["phenotype_checksum"] != _checksum(cells)


def forget_anatomy(cells: AnnData) -> None:
    if cells.uns.pop(_KEY, None) is not None:
        cells.obs = cells.obs.drop(columns=[n for n in cells.obs if n in COLUMNS or n.startswith(DISTANCE_TO)])


def read_current(path: Path) -> AnnData:
    """A sample's results, less an anatomy that no longer fits its cell types."""
    cells = read_results(path)
    forget_outdated_anatomy(cells, path)
    return cells


def forget_outdated_anatomy(cells: AnnData, path: Path) -> None:
    if is_outdated(cells):
        log.warning("%s has new cell types since its regions were joined, so they are left out; run join again", path)
        forget_anatomy(cells)


def _checksum(cells: AnnData) -> int:
    if "phenotype" not in cells.obs:
        return cells.n_obs
    types = pd.Categorical(cells.obs["phenotype"])
    by_type = np.array([*(zlib.crc32(str(name).encode()) for name in types.categories), 0], "<u4")
    return zlib.crc32(by_type[types.codes].tobytes())


def region_colors(cells: AnnData) -> dict[str, Color]:
    """An area found from cell types looks like its commonest type, provided that this tells the areas apart."""
    labels = sorted(set(stored_structures(cells)["region"]))
    if labels and stored_source(cells) == FOUND:
        types = pd.Categorical(cells.obs["phenotype"])
        counts = count_types(pd.Categorical(cells.obs["region"], labels).codes, len(labels), types)
        colors = list(map(type_colors(types).__getitem__, types.categories[counts.argmax(axis=1)]))
        if len(set(colors) - {FAINT, OTHER}) == len(labels):
            return dict(zip(labels, colors, strict=True))
    return colors_of(labels)


def composition_table(cells: AnnData) -> pd.DataFrame:
    """The stored table, with a count, a share and a density for each cell type."""
    table = stored_structures(cells)
    columns = {name: values.array for name, values in table.items()}
    if "phenotype" in cells.obs and len(table):
        types = pd.Categorical(cells.obs["phenotype"])
        counts = count_types(cells.obs["region_id"].to_numpy() - 1, len(table), types)
        shares = (counts / np.maximum(table["cells"].to_numpy(), 1)[:, None]).round(4)
        densities = (1e6 * counts / table["Area"].to_numpy()[:, None]).round(1)
        for what, values in {"cells": counts, "share": shares, "per_megapixel": densities}.items():
            columns |= {f"{what}: {name}": column for name, column in zip(types.categories, values.T, strict=True)}
    return pd.DataFrame(columns)


def write_structures(cells: AnnData, path: Path) -> None:
    with atomic_path(path) as partial:
        write_csv(partial, composition_table(cells))


def count_types(groups: np.ndarray, count: int, types: pd.Categorical) -> np.ndarray:
    """Cells by group and type; those in group -1 or with no type are left out."""
    width = len(types.categories) + 1
    counts = np.bincount((groups.astype(np.int64) + 1) * width + (types.codes + 1), minlength=(count + 1) * width)
    return counts.reshape(count + 1, width)[1:, 1:]


def write_regions(cells: AnnData, path: Path) -> None:
    table = stored_structures(cells)
    colors = region_colors(cells)
    properties = (
        Properties(
            (row["region"],),
            color=colors[row["region"]],
            measurements={name: row[name] for name in _MEASURED},
            notes={name: row[name] for name in ("term", "term_id", "evidence") if row[name]},
        )
        for row in table.to_dict("records")
    )
    with atomic_path(path) as partial:
        write_objects(
            partial, zip(shapely.to_geojson(stored_shapes(cells)), properties, strict=True), "annotation", ORIGIN
        )
