"""Opening an image, whatever its format."""

from pathlib import Path

from stainwise.errors import InputError
from stainwise.io.binary import BinaryFile
from stainwise.io.chunked import ChunkedRaster, Stack
from stainwise.io.picture import JPEG_SIGNATURE, PNG_SIGNATURE, jpeg_stack, png_stack
from stainwise.io.raster import Raster
from stainwise.io.tiff import folder_stack, tiff_stack
from stainwise.io.tiff_pages import SIGNATURES

CACHE_BYTES = 400 << 20
_ZARR_FILES = ("zarr.json", ".zgroup", ".zarray")


def open_image(path: Path) -> Raster:
    """Reads and checks the headers only; pixels are decoded when they are asked for."""
    return ChunkedRaster(str(path), open_stack(path), CACHE_BYTES)


def open_stack(path: Path, *, labels: bool = False) -> Stack:
    """The format is told by content, not by name. With `labels`, the pixels must be exact cell ids."""
    if path.is_dir():
        if not any((path / name).is_file() for name in _ZARR_FILES):
            return folder_stack(path)
        from stainwise.io.ome_zarr import zarr_stack  # zarr is slow to import, and few images need it

        return zarr_stack(path, labels=labels)
    file = BinaryFile(path)
    if not file.size:
        raise file.truncated("it is empty")
    start = file.read(0, min(4, file.size)).tobytes()
    if start in SIGNATURES:
        return tiff_stack(path)
    if not start.startswith((PNG_SIGNATURE, JPEG_SIGNATURE)):
        raise InputError(f"{path} is not a TIFF, PNG or JPEG file or an OME-Zarr folder; convert it to OME-TIFF")
    stack = png_stack(file) if start == PNG_SIGNATURE else jpeg_stack(file)
    if labels and (start != PNG_SIGNATURE or stack.layers[0].samples > 1):
        raise InputError(f"{path} is a JPEG or colour picture, which cannot hold cell ids; give the label image itself")
    return stack
