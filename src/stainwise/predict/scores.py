"""A sample's table of means and scores."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stainwise.io.table import CellTable
from stainwise.memory import give_back_memory
from stainwise.predict.census import Census
from stainwise.predict.measure import MappedChannel, MapSink, measure_cells
from stainwise.sample import Sample

_TILE_UNIT = 256  # the tiles of a written map


def score_cells(
    sample: Sample,
    census: Census,
    channels: Sequence[MappedChannel],
    *,
    tile: int | None = None,
    threads: int | None = None,
    sink: MapSink | None = None,
) -> CellTable:
    # About 120 cells a side: enough to make the halo cheap, and little memory for each thread.
    wanted = tile or np.clip(120 * census.median_area**0.5, 512, 2048)
    side = max(round(wanted / _TILE_UNIT), 1) * _TILE_UNIT
    means, scores = measure_cells(sample.image, sample.mask, census, channels, tile=side, threads=threads, sink=sink)
    sample.image.release()
    sample.mask.release()
    give_back_memory()
    obs = pd.DataFrame({"X_centroid": census.x.round(2), "Y_centroid": census.y.round(2), "Area": census.areas})
    return CellTable(census.ids, sample.marker_names, means, scores, obs)
