"""The pages of a TIFF file, and how each becomes a layer of chunks. tifffile parses the tags and picks the codec."""

import logging
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from stainwise.errors import InputError
from stainwise.io.binary import BinaryFile
from stainwise.io.chunked import Layer, check_size

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_PAGES = 200_000
_BAND_ROWS = 64  # thin strips are joined into bands, since every chunk costs each window a few microseconds
_VALUE_BYTES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}  # by tag type, else 1
_DAMAGE = (ValueError, TypeError, LookupError, ArithmeticError, RuntimeError, struct.error)

# Whatever matters in a damaged file is reported here, as one error.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Tiff:
    file: BinaryFile
    pages: list[tifffile.TiffPage]
    imagej: dict[str, Any] | None

    @property
    def path(self) -> Path:
        return self.file.path


def open_tiff(path: Path) -> Tiff:
    file = BinaryFile(path)
    count = _count_pages(file)
    try:
        with tifffile.TiffFile(path) as parsed:
            pages = [parsed.pages[index].aspage() for index in range(count)]
            for page in pages:
                sizes = (*page.shaped, page.tilelength, page.tilewidth, page.rowsperstrip)
                if not all(isinstance(size, int) for size in sizes):
                    raise ValueError(f"a size on page {page.index} is not one number")
                _ = page.decode  # choosing a JPEG decoder reads the file, which tifffile is about to close
            return Tiff(file, pages, parsed.imagej_metadata)
    except _DAMAGE as error:
        raise InputError(f"{path} has a damaged TIFF header ({error}); export it again") from error


def page_layers(tiff: Tiff, page: tifffile.TiffPage, shift: int = 0) -> list[Layer]:
    """One layer, or one per sample if those are stored apart. `shift` finds a plane stored that far behind the page."""
    _check_page(tiff, page, shift)
    planes, _, height, width, samples = page.shaped
    if page.is_tiled:
        chunk, decode = (page.tilelength, page.tilewidth), _decode_tile
    elif _is_raw(page):
        chunk, decode = (min(_BAND_ROWS, height), width), _read_rows
    else:
        chunk, decode = (min(_strips_per_band(page) * page.rowsperstrip, height), width), _decode_strips

    def layer(plane: int) -> Layer:
        segments = _Segments(tiff.file, page, plane * (len(page.dataoffsets) // planes), shift)
        return Layer(
            str(tiff.path),
            (height, width),
            np.dtype(page.dtype),
            samples,
            chunk,
            lambda row, column: decode(segments, row, column),
        )

    return [layer(plane) for plane in range(planes)]


def rows_as_layer(rows: Sequence[Layer]) -> Layer:
    """tifffile stores an array of shape (Y, X, C) as Y pages of X by C pixels; this is that array again."""
    first = rows[0]
    width, samples = first.shape

    def decode(band: int, _: int) -> np.ndarray:
        return np.stack([_whole(row) for row in rows[band * _BAND_ROWS : (band + 1) * _BAND_ROWS]])

    return Layer(first.source, (len(rows), width), first.dtype, samples, (min(_BAND_ROWS, len(rows)), width), decode)


def _whole(layer: Layer) -> np.ndarray:
    (height, width), (tall, wide) = layer.shape, layer.chunk
    grid = [
        [layer.decode(row, column)[..., 0] for column in range(-(-width // wide))] for row in range(-(-height // tall))
    ]
    return np.block(grid)[:height, :width]


@dataclass(frozen=True)
class _Segments:
    """The strips or tiles of one plane of a page, which start at number `first`."""

    file: BinaryFile
    page: tifffile.TiffPage
    first: int
    shift: int

    def decode(self, number: int) -> np.ndarray:
        page, index = self.page, self.first + number
        offset, count = page.dataoffsets[index], page.databytecounts[index]
        # Sparse files leave out the segments that are all zero.
        data: Any = self.file.read(offset + self.shift, count).data if offset and count else None
        try:
            pixels, _, shape = page.decode(data, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader)
        except _DAMAGE as error:
            raise InputError(
                f"{self.file.path} has damaged pixel data at byte {offset:,} ({error}); copy or export it again"
            ) from error
        return np.zeros(shape[1:], page.dtype) if pixels is None else pixels[0]


def _decode_tile(segments: _Segments, row: int, column: int, /) -> np.ndarray:
    return segments.decode(row * -(-segments.page.imagewidth // segments.page.tilewidth) + column)


def _decode_strips(segments: _Segments, band: int, _: int, /) -> np.ndarray:
    page = segments.page
    step, total = _strips_per_band(page), -(-page.imagelength // page.rowsperstrip)
    strips = [segments.decode(number) for number in range(band * step, min((band + 1) * step, total))]
    return strips[0] if len(strips) == 1 else np.concatenate(strips)


def _read_rows(segments: _Segments, band: int, _: int, /) -> np.ndarray:
    """A band of uncompressed rows, however tall the strips are."""
    page = segments.page
    top, bottom = band * _BAND_ROWS, min((band + 1) * _BAND_ROWS, page.imagelength)
    stored = np.dtype(page.dtype).newbyteorder(page.parent.byteorder)
    pixels = np.empty((bottom - top, *page.shaped[3:]), stored)
    data, row_bytes = pixels.reshape(-1).view(np.uint8), pixels[0].nbytes
    row = top
    while row < bottom:
        strip, skipped = divmod(row, page.rowsperstrip)
        end = min(row - skipped + page.rowsperstrip, bottom)
        offset = page.dataoffsets[segments.first + strip] + segments.shift + skipped * row_bytes
        segments.file.read_into(data[(row - top) * row_bytes : (end - top) * row_bytes], offset)
        row = end
    return pixels.astype(stored.newbyteorder("="), copy=False)


def _strips_per_band(page: tifffile.TiffPage) -> int:
    return max(1, _BAND_ROWS // page.rowsperstrip)


def _is_raw(page: tifffile.TiffPage) -> bool:
    plain = page.compression == page.predictor == page.fillorder == 1 and not page.is_subsampled
    return plain and page.bitspersample == 8 * np.dtype(page.dtype).itemsize and all(page.dataoffsets)


def _check_page(tiff: Tiff, page: tifffile.TiffPage, shift: int) -> None:
    path = tiff.path
    planes, depth, height, width, samples = page.shaped
    check_size(str(path), (height, width), planes * samples)
    if depth > 1:
        raise InputError(f"{path} is a volume of {depth} Z planes; save one plane or a projection")
    if page.dtype is None or (page.compression != 1 and page.compression not in tifffile.TIFF.DECOMPRESSORS):
        kind = getattr(page.compression, "name", page.compression)
        raise InputError(
            f"{path} has {page.bitspersample}-bit pixels with compression {kind}, which cannot be decoded; "
            "save it with zlib"
        )
    tall, wide = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, width)
    needed = planes * math.ceil(height / tall) * math.ceil(width / wide) if min(tall, wide) > 0 else -1
    if not len(page.dataoffsets) == len(page.databytecounts) == needed:
        raise InputError(
            f"{path} has a damaged header: {width:,} x {height:,} pixels in {len(page.dataoffsets):,} strips or "
            "tiles; export it again"
        )
    if not any(page.dataoffsets) or not any(page.databytecounts):
        raise tiff.file.truncated(f"page {page.index} has no pixel data")
    counts: Sequence[int] = page.databytecounts
    if not page.is_tiled and _is_raw(page):  # byte counts overflow in strips past 4 GB, so the shape is trusted
        row_bytes = width * samples * page.dtype.itemsize
        counts = [min(tall, height - top) * row_bytes for top in range(0, height, tall)] * planes
    tiff.file.require(shift + max(offset + count for offset, count in zip(page.dataoffsets, counts, strict=True)))


def _count_pages(file: BinaryFile) -> int:
    """Walk the chain of pages. tifffile passes over pages and tags that lie beyond the end, which hides a cut."""
    header = file.read(0, 8).tobytes()
    if header[:4] not in SIGNATURES:
        raise InputError(f"{file.path} is not a TIFF file; export it as one")
    order, big = "<" if header[:2] == b"II" else ">", b"+" in header[2:4]
    pointer, length = (struct.Struct(order + code) for code in ("QQ" if big else "IH"))
    tag = struct.Struct(order + ("HHQQ" if big else "HHII"))
    (offset,) = pointer.unpack(file.read(pointer.size, pointer.size).data)
    if not offset:
        raise file.truncated("it has no pages")
    seen: set[int] = set()
    while offset:
        (tags,) = length.unpack(file.read(offset, length.size).data)
        if offset in seen or len(seen) >= MAX_PAGES or tags > 4096:
            raise InputError(f"{file.path} has a damaged chain of pages, or more than {MAX_PAGES:,}; export it again")
        seen.add(offset)
        table = file.read(offset + length.size, tags * tag.size + pointer.size).data
        for _, kind, count, place in tag.iter_unpack(table[: -pointer.size]):
            if (size := count * _VALUE_BYTES.get(kind, 1)) > pointer.size:
                file.require(place + size)
        (offset,) = pointer.unpack(table[-pointer.size :])
    return len(seen)
