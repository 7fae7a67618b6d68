"""What the benchmarks share: timing a command, and large inputs made quickly."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile

from stainwise.io.tiled_tiff import tiled_tiff
from stainwise.simulate.stage import write_slide
from stainwise.windows import tile_windows

FIELD = 2048


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.cpu:.1f} CPU s, {self.wall:.1f} s wall, {self.gigabytes:.2f} GB"


def measure(*command: object) -> Cost:
    """The cost of a whole process, imports included. Its peak memory is never below that of this process."""
    start = time.perf_counter()
    child = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    messages = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(messages.decode())
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1e6)


def stainwise(*words: object) -> Cost:
    return measure(sys.executable, "-m", "stainwise", *words)


def inputs(folder: Path) -> list[object]:
    return ["--image", folder / "image.ome.tif", "--mask", folder / "mask.tif", "--markers", folder / "markers.csv"]


def dense_slide(work: Path, side: int, markers: int) -> Path:
    """A folder with dense tissue: one simulated field, repeated with new cell ids. It has no DNA channel to skip."""
    field, folder = work / "field", work / f"slide-{side}-{markers}"
    if not (field / "truth.csv").exists():
        write_slide(field, shape=(FIELD, FIELD), markers=10, dense=True, diameter=13, seed=11)
    if (folder / "markers.csv").exists():
        return folder
    pixels, labels = tifffile.imread(field / "image.ome.tif")[1:], tifffile.imread(field / "mask.tif")
    names = [line.split(",")[1] for line in (field / "markers.csv").read_text().split()[2:]][:markers]
    with (
        tiled_tiff(folder / "image.ome.tif", (side, side), names, np.uint16) as image,
        tiled_tiff(folder / "mask.tif", (side, side), ["cells"], np.uint32) as mask,
    ):
        for copy, window in enumerate(tile_windows((side, side), FIELD)):
            mask.put(0, window, np.where(labels > 0, labels + copy * labels.max(), 0))
            for channel in range(markers):
                image.put(channel, window, pixels[channel])
    (folder / "markers.csv").write_text("\n".join(["marker_name", *names]) + "\n")
    return folder
