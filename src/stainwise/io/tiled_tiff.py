"""Writing tiled, compressed OME-TIFF from windows that arrive in any order, without holding the image."""

import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import imagecodecs
import numpy as np
import numpy.typing as npt
import tifffile

from stainwise.io.atomic import atomic_path
from stainwise.windows import Window, tile_windows

TIFF_TILE = 256


class TileSpool:
    """TIFF stores channel after channel but stages finish tile after tile, so compressed tiles wait in a file."""

    def __init__(self, spool: IO[bytes], dtype: np.dtype) -> None:
        self._spool, self._dtype, self._lock = spool, dtype, threading.Lock()
        self._places: dict[tuple[int, int, int], tuple[int, int]] = {}

    def put(self, channel: int, window: Window, pixels: np.ndarray) -> None:
        """`window` starts on a multiple of `TIFF_TILE`. Whatever is never put is 0. Any thread may call this."""
        for part in tile_windows(window.shape, TIFF_TILE):
            packed = self._pack(pixels[part.slices])
            with self._lock:
                self._places[channel, window.top + part.top, window.left + part.left] = self._spool.tell(), len(packed)
                self._spool.write(packed)

    def in_file_order(self, channels: int, shape: tuple[int, int]) -> Iterator[bytes]:
        empty = self._pack(np.zeros((0, 0)))
        for channel in range(channels):
            for window in tile_windows(shape, TIFF_TILE):
                start, length = self._places.get((channel, window.top, window.left), (0, 0))
                self._spool.seek(start)
                yield self._spool.read(length) or empty

    def _pack(self, pixels: np.ndarray) -> bytes:
        whole = np.zeros((TIFF_TILE, TIFF_TILE), self._dtype)
        whole[: pixels.shape[0], : pixels.shape[1]] = pixels
        return bytes(imagecodecs.deflate_encode(whole.tobytes(), level=1))


@contextmanager
def tiled_tiff(
    path: Path, shape: tuple[int, int], names: Sequence[str], dtype: npt.DTypeLike, description: str = ""
) -> Iterator[TileSpool]:
    with atomic_path(path) as partial, tempfile.TemporaryFile(dir=path.parent) as file:
        spool = TileSpool(file, np.dtype(dtype))
        yield spool
        with tifffile.TiffWriter(partial, bigtiff=True, ome=True) as tiff:
            tiff.write(
                spool.in_file_order(len(names), shape),
                shape=(len(names), *shape),
                dtype=dtype,
                tile=(TIFF_TILE, TIFF_TILE),
                compression="adobe_deflate",
                photometric="minisblack",
                metadata={"axes": "CYX", "Channel": {"Name": list(names)}, "Description": description},
            )
