"""From an opened sample to its probability maps and scores, in one pass."""

from contextlib import nullcontext
from pathlib import Path

from stainwise.io.atomic import refuse_overwriting
from stainwise.io.lut import Lut, read_lut
from stainwise.io.maps import map_writer, maps_path
from stainwise.io.table import CellTable
from stainwise.predict.census import take_census
from stainwise.predict.given_table import GivenTable
from stainwise.predict.models import choose_networks, network_channels
from stainwise.predict.scores import score_cells
from stainwise.sample import Sample


def predict_and_score(
    sample: Sample,
    lut: Lut,
    *,
    model: Path | None = None,
    table: Path | None = None,
    maps: Path | None = None,
    tile: int | None = None,
    threads: int | None = None,
) -> CellTable:
    """Scores from the networks. The probability maps are written only if `maps` names a file for them."""
    networks = choose_networks(sample.markers, model, lut)
    given = GivenTable(table, sample) if table else None
    census = take_census(sample.mask, threads)
    if given:
        given.check(census)
    channels = network_channels(sample, census, networks, lut, threads)
    statistics = [channel.statistic for channel in channels]
    with map_writer(maps, sample.image.shape, sample.marker_names, statistics) if maps else nullcontext() as spool:
        scored = score_cells(sample, census, channels, tile=tile, threads=threads, sink=spool.put if spool else None)
    return given.join(scored) if given else scored


def write_maps(
    sample: Sample, out: Path, model: Path | None, lut: Path | None, *, tile: int | None, threads: int | None
) -> Path:
    target = maps_path(out, sample.name)
    refuse_overwriting(sample.files, [target])
    predict_and_score(sample, read_lut(lut), model=model, maps=target, tile=tile, threads=threads)
    return target
