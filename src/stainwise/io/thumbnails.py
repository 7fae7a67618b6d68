"""Thumbnails, in CSPOT's folders: MARKER/{TruePos,TrueNeg,PosToNeg,NegToPos}/NAME.tif.

Each TIFF shows one 8-bit picture. Ours hold the rest out of sight, in sub-images and the description, so that a file
can be moved, renamed or copied and lose nothing.
"""

import json
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
import tifffile

from stainwise.errors import InputError
from stainwise.io.atomic import atomic_path
from stainwise.names import match_name

FORMAT_VERSION = 1
MIN_SIDE, MAX_SIDE = 32, 256
BINS = {"TruePos": True, "TrueNeg": False, "NegToPos": True, "PosToNeg": False}
_VERSION_KEY = "stainwise_thumbnail"
_PLANES = ("dna", "mask", "stretched", "grid_mask")


@dataclass(frozen=True)
class Cell:
    """The cell at a thumbnail's centre. In both masks it is 1, and its neighbours have other numbers."""

    sample: str
    mask_id: str  # tells apart two masks that were given one sample name
    cell_id: int
    x: float
    y: float
    median_area: float  # of the sample's cells, in pixels
    score: float | None
    guess: bool | None  # the side that it was first put on; None if a label put it there
    cell_area: float  # of the network's grid
    context: list[float]  # what the network is told of the whole channel
    dna: np.ndarray  # these two match the picture
    mask: np.ndarray
    stretched: np.ndarray  # these two are on the network's grid
    grid_mask: np.ndarray


@dataclass(frozen=True)
class Thumbnail:
    picture: np.ndarray
    positive: bool
    source: str  # thumbnails of one source share a scale of brightness
    cell: Cell | None  # CSPOT's have none


def thumbnail_paths(out: Path, marker: str, sample: str, cell_id: int | str) -> dict[str, Path]:
    """Where a cell's thumbnail would lie in each of the bins."""
    folder, name = _file_name(marker), _file_name(f"{marker[:40]}_{sample}_{cell_id}.tif")
    return {each: out / folder / each / name for each in BINS}


def _file_name(text: str) -> str:
    return re.sub(r'[/\\:*?"<>|%\x00-\x1f]|^\.', lambda found: quote(found[0], safe="").replace(".", "%2E"), text)


def write_thumbnail(path: Path, picture: np.ndarray, cell: Cell) -> None:
    facts = {_VERSION_KEY: FORMAT_VERSION} | {key: value for key, value in vars(cell).items() if key not in _PLANES}
    with atomic_path(path) as partial, tifffile.TiffWriter(partial) as tiff:
        tiff.write(picture, description=json.dumps(facts), metadata=None, subifds=len(_PLANES))
        for name in _PLANES:
            tiff.write(getattr(cell, name), metadata=None, compression="zlib")


def find_thumbnails(folders: Sequence[Path]) -> dict[str, list[Path]]:
    """Each marker's files. A folder may hold markers' folders, be one, or be a CSPOT project."""
    found: dict[str, list[Path]] = {}
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder; give the --out of `stainwise thumbnails`")
        patterns = ("*/*", "*/*/*", "Thumbnails/*/*/*", "CSPOT/Thumbnails/*/*/*")
        for path in sorted(path for pattern in patterns for path in folder.glob(pattern) if _is_thumbnail(path)):
            marker = unquote(path.parent.parent.resolve().name if path.parents[1] == folder else path.parents[1].name)
            found.setdefault(match_name(marker, found) or marker, []).append(path)
    return found


def _is_thumbnail(path: Path) -> bool:
    return path.suffix.lower() in (".tif", ".tiff") and path.name[0] != "." and bool(match_name(path.parent.name, BINS))


def read_thumbnail(path: Path) -> Thumbnail:
    try:
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            picture = _plane(page)
            cell = _cell(page, path) if _VERSION_KEY in page.description else None
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, struct.error) as error:
        raise InputError(f"{path} is not a readable thumbnail ({error}); remove it, or make it again") from error
    # CSPOT names a file MARKER_IMAGE_ROW.
    source = cell.mask_id if cell else str(path.parents[1] / path.stem.rpartition("_")[0])
    return Thumbnail(picture, BINS[match_name(path.parent.name, BINS) or ""], source, cell)


def _plane(page: tifffile.TiffPage | tifffile.TiffFrame) -> np.ndarray:
    if len(page.shape) != 2 or page.shape[0] != page.shape[1] or not MIN_SIDE <= page.shape[0] <= MAX_SIDE:
        raise ValueError(f"its shape is {page.shape}, not a grey square of {MIN_SIDE} to {MAX_SIDE} pixels a side")
    return np.nan_to_num(page.asarray(), posinf=0, neginf=0)


def _cell(page: tifffile.TiffPage, path: Path) -> Cell:
    facts = json.loads(page.description)
    if (version := facts.pop(_VERSION_KEY)) > FORMAT_VERSION:
        raise InputError(f"{path} has thumbnail format {version}, newer than this stainwise reads; upgrade stainwise")
    if len(hidden := list(page.pages or ())) != len(_PLANES):
        raise ValueError("its mask is gone, as after saving it from another program")
    return Cell(**facts | dict(zip(_PLANES, map(_plane, hidden), strict=True)))
