"""cohort.h5ad, written a sample at a time in anndata's on-disk format."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import write_elem

from stainwise.io.columns import CELL_ID
from stainwise.io.hdf5 import new_hdf5

FORMAT_VERSION = 1
SAMPLE = "imageid"  # where scimap looks


@dataclass
class Layout:
    """What the samples hold between them. A column of `obs` has a number type, a list of categories, or is text."""

    cells: int = 0
    numbers: dict[str, np.dtype] = field(default_factory=dict)
    categories: dict[str, dict[str, None]] = field(default_factory=dict)
    texts: set[str] = field(default_factory=set)
    filled: dict[str, int] = field(default_factory=dict)
    layers: dict[str, np.dtype] = field(default_factory=dict)

    def add(self, cells: AnnData) -> None:
        self.cells += cells.n_obs
        self.layers |= {name: layer.dtype for name, layer in cells.layers.items()}
        for name, values in _obs(cells).items():
            name = str(name)
            self.filled[name] = self.filled.get(name, 0) + cells.n_obs
            if isinstance(values.dtype, pd.CategoricalDtype):
                self.categories.setdefault(name, {}).update(dict.fromkeys(map(str, values.cat.categories)))
            elif not cells.n_obs:
                continue
            elif isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
                self.numbers[name] = np.result_type(self.numbers.get(name, values.dtype), values.dtype)
            else:
                self.texts.add(name)
            if name in self.numbers and name in self.categories:
                self.texts.add(name)


def _obs(cells: AnnData) -> pd.DataFrame:
    sample = pd.Categorical.from_codes(np.zeros(cells.n_obs, np.int8), [cells.uns["stainwise"]["sample"]])
    return cells.obs.assign(**{SAMPLE: sample})


def write_merged(
    path: Path,
    layout: Layout,
    var: pd.DataFrame,
    samples: Iterable[tuple[AnnData, Sequence[int]]],
    uns: Mapping[str, Any],
) -> None:
    """Each sample comes with the rows of `var` that its markers are. A marker that it lacks is NaN and not called."""
    shape = layout.cells, len(var)
    with new_hdf5(path) as file:
        _tag(file, "anndata", "0.1.0")
        write_elem(file, "var", var)
        write_elem(file, "uns", {"all_markers": list(var.index), "cohort": {"format_version": FORMAT_VERSION, **uns}})
        for name in ("layers", "obsm"):
            write_elem(file, name, {})
        write_elem(_tag(file.create_group("raw"), "raw", "0.1.0"), "var", var[[]])
        for name in ("X", "raw/X"):
            _array(file, name, shape, np.float32)
        for name, dtype in layout.layers.items():
            _array(file, f"layers/{name}", shape, dtype)
        _array(file, "obsm/spatial", (layout.cells, 2), np.float64)
        _start_obs(_tag(file.create_group("obs"), "dataframe", "0.2.0"), layout)
        start = 0
        for cells, columns in samples:
            if cells.n_obs:
                _put_sample(file, layout, slice(start, start + cells.n_obs), cells, columns)
            start += cells.n_obs
            del cells  # or two samples would be in memory while the next is read


def _tag(element: Any, kind: str, version: str) -> Any:
    element.attrs.update({"encoding-type": kind, "encoding-version": version})
    return element


def _array(group: h5py.Group, name: str, shape: tuple[int, ...], dtype: Any) -> None:
    _tag(group.create_dataset(name, shape, dtype), "array", "0.2.0")


def _start_obs(obs: h5py.Group, layout: Layout) -> None:
    obs.attrs.update({"_index": "_index", "column-order": list(layout.filled)})
    for name in ("_index", *layout.filled):
        if name in layout.categories and name not in layout.texts:
            column = _tag(obs.create_group(name), "categorical", "0.2.0")
            column.attrs["ordered"] = False
            write_elem(column, "categories", np.array(list(layout.categories[name]), object))
            _array(column, "codes", (layout.cells,), np.int32)
        elif name in layout.numbers and name not in layout.texts:
            whole = layout.filled[name] == layout.cells
            _array(obs, name, (layout.cells,), np.result_type(layout.numbers[name], bool if whole else np.float32))
        else:
            _tag(obs.create_dataset(name, (layout.cells,), h5py.string_dtype()), "string-array", "0.2.0")


def _put_sample(file: h5py.File, layout: Layout, rows: slice, cells: AnnData, columns: Sequence[int]) -> None:
    matrices = {"X": cells.X, "raw/X": None if cells.raw is None else cells.raw.X}
    for name, values in (matrices | {f"layers/{name}": cells.layers.get(name) for name in layout.layers}).items():
        dtype = file[name].dtype
        block = np.full((cells.n_obs, file[name].shape[1]), np.nan if dtype.kind == "f" else 0, dtype)
        if values is not None:
            block[:, columns] = values
        file[name][rows] = block
    obs, sample = _obs(cells), cells.uns["stainwise"]["sample"]
    file["obsm/spatial"][rows] = obs.reindex(columns=["X_centroid", "Y_centroid"]).to_numpy(float)
    file["obs/_index"][rows] = np.array([f"{sample}_{cell}" for cell in obs[CELL_ID].tolist()], object)
    for name in layout.filled:
        stored, values = file["obs"][name], obs.get(name, pd.Series(np.nan, obs.index))
        if isinstance(stored, h5py.Group):
            own = pd.Categorical(values)
            codes = pd.Index(list(layout.categories[name])).get_indexer(own.categories.map(str))
            stored["codes"][rows] = np.append(codes, -1)[own.codes]
        elif stored.dtype == object:
            stored[rows] = values.astype(object).where(values.notna(), "").map(str).to_numpy(object)
        else:
            stored[rows] = values.to_numpy(stored.dtype)


def is_merged(path: Path) -> bool:
    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path) as file:
        return "uns/cohort/format_version" in file
