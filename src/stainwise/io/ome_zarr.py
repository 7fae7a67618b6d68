"""OME-Zarr 0.4 and 0.5, also inside bioformats2raw and SpatialData stores."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from stainwise.errors import InputError
from stainwise.io.chunked import Layer, Stack, check_size, refuse_stack

_LEAST_CHUNK_SIDE = 512  # each request to zarr has a fixed cost, so small chunks are asked for together
_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RuntimeError,
    EOFError,
    OSError,
    zlib.error,
)


def zarr_stack(store: Path, *, labels: bool) -> Stack:
    """The store's image at full resolution, or with `labels` its label image."""
    try:
        folder = _find_image(store, labels)
        array, axes, names = _describe(folder)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{store} is not a readable OME-Zarr store ({error!r}); export it again") from error
    source = str(folder)
    sizes = dict(zip(axes, array.shape, strict=False))
    if len(sizes) != array.ndim or not {"y", "x"} <= set(axes) <= set("tczyx"):
        raise InputError(f"{folder} has shape {array.shape} and axes {axes}; save it with the axes c, y, x")
    refuse_stack(source, sizes.get("z", 1), sizes.get("t", 1))
    channels = sizes.get("c", 1)
    check_size(source, (sizes["y"], sizes["x"]), channels)
    step = max(1, array.chunks[axes.index("c")]) if "c" in axes else 1
    groups = [slice(first, min(first + step, channels)) for first in range(0, channels, step)]
    return Stack([_layer(source, array, axes, group) for group in groups], names)


def _find_image(store: Path, labels: bool) -> Path:
    found = _subfolders(store / "labels") if labels else []
    if not found:
        node = zarr.open(store=store, mode="r")
        if isinstance(node, zarr.Array) or "multiscales" in _metadata(node):
            return store
        series = [folder for folder in _subfolders(store) if folder.name.isdecimal()]
        if len(series) == 1:
            return _find_image(series[0], labels)
        found = series or ([] if labels else _subfolders(store / "images"))
    kind = "label image" if labels else "image"
    if not found:
        raise InputError(f"{store} holds no {kind}; give the folder within it that has OME-Zarr multiscales")
    if len(found) > 1:
        raise InputError(f"{store} holds {len(found)} {kind}s; give one of {', '.join(map(str, found[:10]))}")
    return found[0]


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_dir())


def _metadata(node: zarr.Group) -> Any:
    return node.attrs.get("ome", dict(node.attrs))


def _describe(folder: Path) -> tuple[zarr.Array, list[str], list[str | None]]:
    node = zarr.open(store=folder, mode="r")
    if isinstance(node, zarr.Array):
        return node, list("tzcyx"[-node.ndim :]), []
    metadata = _metadata(node)
    scales = metadata["multiscales"][0]
    array = node[scales["datasets"][0]["path"]]
    if not isinstance(array, zarr.Array):
        raise InputError(f"{folder} has no array at its first resolution; export it again")
    axes = [_axis_letter(axis) for axis in scales.get("axes", "tczyx")]
    labels = [channel.get("label") for channel in (metadata.get("omero") or {}).get("channels", [])]
    # SpatialData numbers the channels that have no name.
    return array, axes, [label if isinstance(label, str) else None for label in labels]


def _axis_letter(axis: str | dict[str, str]) -> str:
    if isinstance(axis, str):
        return axis.lower()
    return {"channel": "c", "time": "t"}.get(axis.get("type", ""), axis["name"].lower())


def _layer(source: str, array: zarr.Array, axes: list[str], channels: slice) -> Layer:
    sizes, chunks = dict(zip(axes, array.shape, strict=True)), dict(zip(axes, array.chunks, strict=True))
    tall, wide = (
        min(max(1, chunks[axis]) * max(1, _LEAST_CHUNK_SIDE // max(1, chunks[axis])), sizes[axis]) for axis in "yx"
    )
    kept = [axis for axis in axes if axis in "yxc"]
    order = [kept.index(axis) for axis in "yxc" if axis in kept]

    def decode(row: int, column: int) -> np.ndarray:
        wanted = {
            "y": slice(row * tall, (row + 1) * tall),
            "x": slice(column * wide, (column + 1) * wide),
            "c": channels,
        }
        try:
            pixels = np.asarray(array[tuple(wanted.get(axis, 0) for axis in axes)])
        except _DAMAGE as error:
            raise InputError(f"{source} has damaged pixel data ({error}); copy or export it again") from error
        return np.atleast_3d(pixels.transpose(order))

    dtype = np.dtype(array.dtype).newbyteorder("=")
    return Layer(source, (sizes["y"], sizes["x"]), dtype, channels.stop - channels.start, (tall, wide), decode)
