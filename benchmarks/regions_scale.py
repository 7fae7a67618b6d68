"""The cost of `regions find` on a very large image, made by mirroring an RGB field again and again.

Usage: python benchmarks/regions_scale.py FIELD METADATA MODEL WORK [--size 20000] [--threads N]
"""

import argparse
from pathlib import Path

import numpy as np
from regions_accuracy import timed

from stainwise.io.image import open_image
from stainwise.io.tiled_tiff import TIFF_TILE, tiled_tiff
from stainwise.windows import Window, tile_windows


def write_mosaic(field: Path, path: Path, size: int) -> None:
    image = open_image(field)
    rows, columns = (np.pad(np.arange(side), (0, max(0, size - side)), "symmetric") for side in image.shape)
    with tiled_tiff(path, (size, size), ["red", "green", "blue"], image.dtype) as spool:
        for channel in range(3):
            plane = image.read(channel, Window.of(image.shape))
            for window in tile_windows((size, size), 8 * TIFF_TILE):
                spool.put(channel, window, plane[rows[window.slices[0]]][:, columns[window.slices[1]]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("field", "metadata", "model", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--size", type=int, default=20000)
    parser.add_argument("--threads", default=2)
    options = parser.parse_args()
    mosaic = options.work / f"mosaic_{options.size}.ome.tif"
    if not mosaic.exists():
        write_mosaic(options.field, mosaic, options.size)
    inputs = "--image", mosaic, "--metadata", options.metadata, "--model", options.model
    print(timed("regions", "find", *inputs, "--out", options.work, "--threads", options.threads))


if __name__ == "__main__":
    main()
