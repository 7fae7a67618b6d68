import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from stainwise.errors import InputError
from stainwise.io.chunked import ChunkCache, ChunkedRaster, Layer, Stack
from stainwise.windows import Window, tile_windows


@pytest.mark.parametrize("chunk", [(16, 200), (200, 200)])
def test_strips_are_decoded_once_even_when_they_exceed_the_cache(chunk):
    decoded = Counter()

    def decode(row, column):
        decoded[row, column] += 1
        return np.zeros((*chunk, 1), np.uint8)

    raster = ChunkedRaster("x", Stack([Layer("x", (200, 200), np.dtype("u1"), 1, chunk, decode)]), cache_bytes=100)
    for window in tile_windows(raster.shape, 50):
        raster.read(0, window.grown(8).clipped(Window.of(raster.shape)))
    assert set(decoded.values()) == {1}


def test_the_least_recently_used_chunk_goes_first():
    decoded = []
    list(ChunkCache(20).fetch("abacab", lambda key: decoded.append(key) or np.zeros(10, np.uint8)))
    assert decoded == list("abcb")


@pytest.mark.parametrize("fails", [False, True])
def test_a_second_thread_does_other_work_then_shares_the_outcome(fails):
    cache, decoded = ChunkCache(100), []
    first_started, second_done = threading.Event(), threading.Event()

    def decode(key):
        decoded.append(key)
        if key == "a":
            first_started.set()
            assert second_done.wait(30)
            if fails:
                raise InputError("damaged")
        second_done.set()
        return np.zeros(1)

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(dict, cache.fetch("a", decode))
        assert first_started.wait(30)
        second = pool.submit(dict, cache.fetch("ab", decode))
    assert decoded == ["a", "b"]
    if fails:
        assert isinstance(second.exception(), InputError)
    else:
        assert first.result()["a"] is second.result()["a"]
