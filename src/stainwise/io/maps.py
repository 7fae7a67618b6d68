"""Probability maps: one 8-bit plane per marker, named after it, in a tiled OME-TIFF."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile

from stainwise.errors import InputError
from stainwise.io.image import open_image
from stainwise.io.raster import Raster
from stainwise.io.tiled_tiff import TileSpool, tiled_tiff
from stainwise.names import match_name

FORMAT_VERSION = 1
_NOTE = re.compile(r"stainwise probabilities (\d+), scored by((?: mean| median)+)")


@dataclass(frozen=True)
class StoredMaps:
    """For each marker: its plane if it has one, and the statistic that its network is scored by."""

    raster: Raster
    planes: list[int | None]
    statistics: list[str]


def maps_path(out: Path, sample: str) -> Path:
    return out / f"{sample}_probabilities.ome.tif"


def map_writer(
    path: Path, shape: tuple[int, int], markers: Sequence[str], statistics: Sequence[str]
) -> AbstractContextManager[TileSpool]:
    note = f"stainwise probabilities {FORMAT_VERSION}, scored by {' '.join(statistics)}"
    return tiled_tiff(path, shape, markers, np.uint8, note)


def open_maps(path: Path, markers: Sequence[str]) -> StoredMaps:
    maps = open_image(path)
    if maps.dtype != np.uint8:
        raise InputError(f"{path} holds {maps.dtype}, not 8-bit probabilities; give the output of `stainwise predict`")
    names = [name or "" for name in maps.names]
    planes = [None if (found := match_name(marker, names)) is None else names.index(found) for marker in markers]
    if all(plane is None for plane in planes):
        raise InputError(
            f"{path} has maps for {', '.join(filter(None, names)) or 'unnamed markers'}, and none for "
            f"{', '.join(markers[:8])}; give the maps that were made with this marker sheet"
        )
    note = _NOTE.search(str(tifffile.tiffcomment(path))) if path.suffix.lower().startswith(".tif") else None
    if note and int(note[1]) > FORMAT_VERSION:
        raise InputError(f"{path} has map format {note[1]}, newer than this stainwise reads; upgrade stainwise")
    # Maps with no note are CSPOT's, which takes the median.
    statistics = dict(enumerate(note[2].split())) if note else {}
    return StoredMaps(maps, planes, [statistics.get(plane or 0, "median") for plane in planes])
