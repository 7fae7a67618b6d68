"""The raster behind every image file: windows are put together from chunks, each decoded once and cached."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from stainwise.errors import InputError
from stainwise.windows import Window

MAX_SIDE = 1_000_000
MAX_PIXELS = 10**11
MAX_CHANNELS = 4096
MAX_CHUNK_BYTES = 1 << 32
_BAND_ROWS = 1536  # a row of callers' windows with their halos
_MAX_BAND_BYTES = 1 << 30

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Layer:
    """Channels that are stored together, on a grid of chunks.

    `decode(row, column)` gives that chunk as (height, width, samples); at an edge it may be padded or not.
    """

    source: str
    shape: tuple[int, int]
    dtype: np.dtype
    samples: int
    chunk: tuple[int, int]
    decode: Callable[[int, int], np.ndarray]

    @property
    def chunk_bytes(self) -> int:
        return self.chunk[0] * self.chunk[1] * self.samples * self.dtype.itemsize


@dataclass(frozen=True)
class Stack:
    """What a file holds: its layers in channel order, and a name or None for each channel (or no names at all)."""

    layers: list[Layer]
    names: Sequence[str | None] = ()


class ChunkCache(Generic[K]):
    """The most recently used chunks, up to `limit` bytes, shared between threads."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._held = 0
        self._ready: OrderedDict[K, np.ndarray] = OrderedDict()
        self._decoding: dict[K, Future[np.ndarray]] = {}
        self._lock = threading.Lock()

    def fetch(self, keys: Iterable[K], decode: Callable[[K], np.ndarray]) -> Iterator[tuple[K, np.ndarray]]:
        """Every chunk asked for. Those that another thread is decoding come last, so the threads share the work."""
        awaited = []
        for key in keys:
            with self._lock:
                chunk = self._ready.get(key)
                if chunk is not None:
                    self._ready.move_to_end(key)
                elif key in self._decoding:
                    awaited.append((key, self._decoding[key]))
                    continue
                else:
                    self._decoding[key] = Future()
            yield key, self._decode(key, decode) if chunk is None else chunk
        for key, future in awaited:
            yield key, future.result()

    def clear(self) -> None:
        with self._lock:
            self._ready.clear()
            self._held = 0

    def _decode(self, key: K, decode: Callable[[K], np.ndarray]) -> np.ndarray:
        try:
            chunk = decode(key)
        except BaseException as error:  # raised again here and in every thread that waits for the chunk
            with self._lock:
                self._decoding.pop(key).set_exception(error)
            raise
        chunk.flags.writeable = False
        with self._lock:
            self._ready[key] = chunk
            self._held += chunk.nbytes
            while self._held > self._limit and len(self._ready) > 1:
                self._held -= self._ready.popitem(last=False)[1].nbytes
            self._decoding.pop(key).set_result(chunk)
        return chunk


class ChunkedRaster:
    """A `Raster` over a stack, which is checked here before any pixel is read."""

    def __init__(self, source: str, stack: Stack, cache_bytes: int) -> None:
        layers = stack.layers
        check_size(source, layers[0].shape, sum(layer.samples for layer in layers))
        self._channels = [(layer, sample) for layer in layers for sample in range(layer.samples)]
        self.source = source
        self.shape = layers[0].shape
        for channel, (layer, _) in enumerate(self._channels):
            _check_layer(layer, channel, layers[0])
        self.dtype = np.result_type(*{layer.dtype for layer in layers})
        named = len(stack.names) == len(self._channels)
        self.names = [(name or "").strip() or None for name in stack.names] if named else [None] * len(self._channels)
        self.chunk = max(layer.chunk[0] for layer in layers), max(layer.chunk[1] for layer in layers)
        self._cache: ChunkCache[tuple[Layer, int, int]] = ChunkCache(max(cache_bytes, *map(_band_bytes, layers)))

    def read(self, channel: int, window: Window) -> np.ndarray:
        if window.clipped(Window.of(self.shape)) != window:
            raise IndexError(f"{window} reaches outside {self.source}, of shape {self.shape}")
        layer, sample = self._channels[channel]
        height, width = layer.chunk
        keys = [
            (layer, row, column)
            for row in range(window.top // height, -(-window.bottom // height))
            for column in range(window.left // width, -(-window.right // width))
        ]
        pixels = np.empty(window.shape, self.dtype)
        for (_, row, column), chunk in self._cache.fetch(keys, lambda key: layer.decode(key[1], key[2])):
            covered = Window(row * height, column * width, (row + 1) * height, (column + 1) * width)
            shared = window.clipped(covered)
            pixels[shared.within(window)] = chunk[(*shared.within(covered), sample)]
        return pixels

    def release(self) -> None:
        self._cache.clear()


def check_size(source: str, shape: tuple[int, int], channels: int) -> None:
    height, width = shape
    if min(height, width, channels) < 1:
        raise InputError(f"{source} holds no pixels; export it again")
    if max(shape) > MAX_SIDE or height * width > MAX_PIXELS or channels > MAX_CHANNELS:
        raise InputError(
            f"{source} claims {channels:,} channels of {width:,} x {height:,} pixels, past the limits of "
            f"{MAX_CHANNELS:,} channels, {MAX_SIDE:,} pixels a side and {MAX_PIXELS // 10**9} gigapixels; "
            "if its header is not damaged, split it"
        )


def refuse_stack(source: str, depth: int, times: int) -> None:
    if depth > 1 or times > 1:
        raise InputError(
            f"{source} is a stack of {depth} Z planes and {times} time points, and stainwise reads flat images; "
            "save one plane or a projection, or, if these planes are markers, save them as channels"
        )


def _check_layer(layer: Layer, channel: int, first: Layer) -> None:
    if layer.shape != first.shape:
        raise InputError(
            f"{layer.source} (channel {channel + 1}) is {layer.shape[1]} x {layer.shape[0]} pixels but {first.source} "
            f"(channel 1) is {first.shape[1]} x {first.shape[0]}; all channels must have one size"
        )
    if layer.dtype.kind not in "buif":
        raise InputError(f"{layer.source} holds {layer.dtype} values; save it as integers or floats")
    if layer.chunk_bytes > MAX_CHUNK_BYTES:
        raise InputError(
            f"{layer.source} is compressed in pieces of {layer.chunk_bytes >> 20:,} MB, past the limit of "
            f"{MAX_CHUNK_BYTES >> 20:,} MB; save it as a tiled TIFF"
        )


def _band_bytes(layer: Layer) -> int:
    """Room for the strips under a row of windows: with less, each window of a wide image would decode them all."""
    height = layer.chunk[0]
    strips = min(-(-_BAND_ROWS // height) + 1, -(-layer.shape[0] // height))
    return min(strips * layer.chunk_bytes, _MAX_BAND_BYTES)
