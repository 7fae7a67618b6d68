"""Which pages of a TIFF are the channels, and what they are called, for each family of TIFF."""

import json
import math
import re
from pathlib import Path

import tifffile

from stainwise.errors import InputError
from stainwise.io.chunked import MAX_CHANNELS, Layer, Stack, check_size, refuse_stack
from stainwise.io.ome_tiff import ome_stack
from stainwise.io.safe_xml import parse_xml
from stainwise.io.tiff_pages import Tiff, open_tiff, page_layers, rows_as_layer

_TIFF_NAME = re.compile(r"([^.].*?)(\.ome)?\.(tiff?|btf)", re.IGNORECASE)


def tiff_stack(path: Path) -> Stack:
    tiff = open_tiff(path)
    description = tiff.pages[0].description
    if description.lstrip("\ufeff \r\n").startswith("<") and re.search(r"<(\w+:)?OME[\s>]", description):
        return ome_stack(tiff)
    if tiff.imagej is not None:
        return _imagej_stack(tiff)
    if "<PerkinElmer-QPI-ImageDescription" in description:
        return _qptiff_stack(tiff)
    return _plain_stack(tiff)


def folder_stack(folder: Path) -> Stack:
    """One channel per TIFF, named after the file, in natural order: 2 before 10."""
    named = [(match[1], path) for path in folder.iterdir() if (match := _TIFF_NAME.fullmatch(path.name))]
    if not named:
        raise InputError(f"{folder} is a folder with no TIFF files and is not an OME-Zarr store; give the image itself")
    check_size(str(folder), (1, 1), len(named))
    named.sort(key=lambda entry: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), entry[0].casefold()), entry))
    layers = []
    for _, path in named:
        found = _plain_stack(open_tiff(path)).layers
        if (channels := sum(layer.samples for layer in found)) != 1:
            raise InputError(f"{path} has {channels} channels, but a folder needs one per TIFF; give the image itself")
        layers += found
    return Stack(layers, [name for name, _ in named])


def _imagej_stack(tiff: Tiff) -> Stack:
    facts = tiff.imagej or {}
    sizes = [facts.get(key, 1) for key in ("images", "channels", "slices", "frames")]
    if not all(isinstance(size, int) and size > 0 for size in sizes):
        raise InputError(f"{tiff.path} has damaged ImageJ metadata; export it again")
    images, channels, slices, frames = sizes
    # ImageJ calls the planes of any plain stack slices, so a stack with one axis is a stack of channels.
    if sum(size > 1 for size in (channels, slices, frames)) > 1:
        refuse_stack(str(tiff.path), slices, frames)
    check_size(str(tiff.path), (1, 1), images)
    layers = _counted_layers(tiff, images) if "images" in facts else _plain_stack(tiff).layers
    labels = facts.get("Labels", [])
    return Stack(layers, [str(label).partition("\n")[0] for label in ([labels] if isinstance(labels, str) else labels)])


def _qptiff_stack(tiff: Tiff) -> Stack:
    layers, names = [], []
    for page in tiff.pages:
        if page.is_reduced or not page.description:
            continue
        facts = parse_xml(page.description, tiff.path)
        if facts.findtext("ImageType", "FullResolution") == "FullResolution":
            layers += page_layers(tiff, page)
            labels = (facts.findtext(tag, "").strip() for tag in ("Biomarker/Name", "Biomarker", "Name"))
            names.append(next(filter(None, labels), None))
    if not layers:
        raise InputError(f"{tiff.path} holds no full-resolution image; export it again")
    return Stack(layers, names)


def _plain_stack(tiff: Tiff) -> Stack:
    first = tiff.pages[0]
    shape, axes = _declared_shape(tiff)
    if len(shape) == 3 and first.shape == shape[1:] and _channels_come_last(shape, axes):
        rows = _counted_layers(tiff, shape[0])
        if any(row.shape != rows[0].shape for row in rows):
            raise InputError(f"{tiff.path} has pages of different sizes; export it again")
        return Stack([rows_as_layer(rows)])
    sizes = dict(zip(axes, shape, strict=False))
    refuse_stack(str(tiff.path), sizes.get("Z", 1), sizes.get("T", 1))
    if len(shape) > 3:
        raise InputError(f"{tiff.path} is a Z or time stack of shape {shape}; save it as (channels, height, width)")
    pages = _full_size_pages(tiff)
    count = math.prod(shape) // max(1, first.size)
    check_size(str(tiff.path), (1, 1), max(count, len(pages)))
    if count > len(pages):
        return Stack(_counted_layers(tiff, count))
    names = [name if isinstance(name := page.tags.valueof("PageName"), str) else None for page in pages]
    return Stack([layer for page in pages for layer in page_layers(tiff, page)], names)


def _declared_shape(tiff: Tiff) -> tuple[tuple[int, ...], str]:
    """The shape and axes, less those of length 1, that tifffile notes in the files it writes."""
    try:
        facts = json.loads(tiff.pages[0].description)
        shape = [int(size) for size in facts["shape"]]
        axes = str(facts.get("axes", "")).upper().ljust(len(shape), "Q")
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return (), ""
    kept = [place for place, size in enumerate(shape) if size != 1]
    return tuple(shape[place] for place in kept), "".join(axes[place] for place in kept)


def _channels_come_last(shape: tuple[int, ...], axes: str) -> bool:
    if axes != "QQQ":
        return axes.startswith("YX")
    return 2 * shape[2] <= min(shape[:2]) and shape[2] <= MAX_CHANNELS


def _counted_layers(tiff: Tiff, count: int) -> list[Layer]:
    """The `count` planes that the metadata promises."""
    first = tiff.pages[0]
    if len(tiff.pages) >= count:
        return [layer for page in tiff.pages[:count] for layer in page_layers(tiff, page)]
    layers = page_layers(tiff, first)
    if len(tiff.pages) > 1 or not first.is_contiguous:
        raise InputError(
            f"{tiff.path} is truncated: its metadata claims {count} planes but {len(tiff.pages)} are present; "
            "export it again"
        )
    # Past 4 GB, ImageJ describes only the first plane; the others follow it without a gap.
    return layers + [layer for plane in range(1, count) for layer in page_layers(tiff, first, plane * first.nbytes)]


def _full_size_pages(tiff: Tiff) -> list[tifffile.TiffPage]:
    """The pages less thumbnails and pyramid levels. A page of any other size stays, to be refused with its number."""
    pages = [page for page in tiff.pages if not page.is_reduced] or tiff.pages[:1]
    first = pages[0]
    full = [page for page in pages if page.shaped[2:4] == first.shaped[2:4]]
    rest = pages[len(full) :]
    is_pyramid = len(rest) % len(full) == 0 and all(page.shaped[3] <= first.shaped[3] // 2 + 1 for page in rest)
    return full if is_pyramid else pages
