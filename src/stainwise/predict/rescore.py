"""From an opened sample and stored probability maps to scores. It needs no network."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from stainwise.io.atomic import refuse_overwriting
from stainwise.io.maps import open_maps
from stainwise.io.table import CellTable, write_table
from stainwise.predict.census import take_census
from stainwise.predict.given_table import GivenTable
from stainwise.predict.measure import MappedChannel
from stainwise.predict.scores import score_cells
from stainwise.predict.sweep import Tile
from stainwise.sample import Sample, refuse_other_size


def score_maps(
    sample: Sample,
    maps: Path,
    *,
    table: Path | None = None,
    statistic: str | None = None,
    tile: int | None = None,
    threads: int | None = None,
) -> CellTable:
    """A marker with no map gets no score, and is later called from its intensities alone."""
    stored = open_maps(maps, sample.marker_names)
    refuse_other_size(stored.raster, sample.image)
    given = GivenTable(table, sample) if table else None
    census = take_census(sample.mask, threads)
    if given:
        given.check(census)

    def read(plane: int, here: Tile) -> np.ndarray:
        return here.cells.gather(stored.raster.read(plane, here.window))

    channels = [
        MappedChannel(marker.channel, None if plane is None else partial(read, plane), statistic or own)
        for marker, plane, own in zip(sample.markers, stored.planes, stored.statistics, strict=True)
    ]
    scored = score_cells(sample, census, channels, tile=tile, threads=threads)
    if scored.scores is not None:
        scored.scores[:, [plane is None for plane in stored.planes]] = np.nan
    return given.join(scored) if given else scored


def write_scores(sample: Sample, maps: Path, out: Path, *, table: Path | None = None, **options: Any) -> Path:
    """Writes ID_scores.csv, which `call --table` reads. `options` are those of `score_maps`."""
    target = out / f"{sample.name}_scores.csv"
    refuse_overwriting([*sample.files, table], [target])
    write_table(target, score_maps(sample, maps, table=table, **options))
    return target
