"""Writing pictures."""

from pathlib import Path

import imagecodecs
import numpy as np

from stainwise.io.atomic import atomic_path


def write_png(path: Path, rgb: np.ndarray) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(rgb), level=1))
