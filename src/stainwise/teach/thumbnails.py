"""From an opened sample to its thumbnails, chosen for sorting or already labelled."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stainwise.call.overrides import Overrides
from stainwise.channels import why_not_a_marker
from stainwise.errors import InputError
from stainwise.io.cell_model import BUILT_IN, read_cell_model
from stainwise.io.lut import Lut
from stainwise.io.markers import Marker
from stainwise.io.table import CellTable, read_table
from stainwise.io.thumbnails import Thumbnail, find_thumbnails, read_thumbnail, thumbnail_paths, write_thumbnail
from stainwise.predict.census import Census, take_census
from stainwise.predict.given_table import GivenTable
from stainwise.progress import log, track
from stainwise.sample import Sample
from stainwise.teach.choose import Choice, choose_cells
from stainwise.teach.cut import Cutter
from stainwise.teach.gather import pick_names


class _Pick(NamedTuple):
    row: int  # in the census
    positive: bool
    score: float | None = None  # None for a labelled cell


def write_thumbnails(
    sample: Sample,
    out: Path,
    lut: Lut,
    choice: Choice,
    *,
    only: Sequence[str] = (),
    labels: Path | None = None,
    table: Path | None = None,
    model: Path | None = None,
    threads: int | None = None,
) -> None:
    """A thumbnail that is already in `out` stays in the bin where it lies, unless a label moves it."""
    if not all(
        low < high for low, high in zip((-1e-9, *choice.percentiles), (*choice.percentiles, 100.001), strict=True)
    ):
        raise InputError(f"--percentiles are {choice.percentiles}; give four rising numbers from 0 to 100")
    markers = [sample.markers[sample.marker_names.index(name)] for name in pick_names(only, sample.marker_names)]
    overrides = Overrides(sample.name, sample.marker_names, None, labels)
    census = take_census(sample.mask, threads)
    cutter = _cutter(sample, census, lut, choice.size)
    _refuse_namesake(out, sample, cutter.mask_id)
    if labels:
        picks = _labelled(markers, overrides, census)
    else:
        markers = [marker for marker in markers if not why_not_a_marker(marker.name, lut)]
        scored = _scores(replace(sample, markers=markers), census, lut, table, model, threads) if markers else None
        picks = _chosen(markers, scored, census, choice) if scored else {}
    out.mkdir(parents=True, exist_ok=True)
    for marker, chosen in track(picks.items(), "Cutting thumbnails"):
        for pick in chosen:
            _write(cutter, marker, pick, thumbnail_paths(out, marker.name, sample.name, census.ids[pick.row]))
        positive = sum(pick.positive for pick in chosen)
        log.info("%s: %d in TruePos, %d in TrueNeg", marker.name, positive, len(chosen) - positive)
    if not picks:
        log.warning("%s has no %s, so no thumbnails", sample.name, "labels" if labels else "cells or no markers")
    elif not labels:
        log.info("These are guesses: sort them by hand in %s, or label them with `stainwise curate`", out)


def labelled_thumbnails(sample: Sample, labels: Path, lut: Lut, threads: int | None) -> dict[str, list[Thumbnail]]:
    """The same thumbnails as `write_thumbnails` would store for these labels."""
    overrides = Overrides(sample.name, sample.marker_names, None, labels)
    census = take_census(sample.mask, threads)
    cutter = _cutter(sample, census, lut, Choice.size)

    def cut(marker: Marker, picks: list[_Pick]) -> Iterator[Thumbnail]:
        for pick in picks:
            picture, cell = cutter.cut(marker, pick.row, None, None)
            yield Thumbnail(picture, pick.positive, cell.mask_id, cell)

    return {m.name: list(cut(m, picks)) for m, picks in _labelled(sample.markers, overrides, census).items()}


def _cutter(sample: Sample, census: Census, lut: Lut, size: int) -> Cutter:
    return Cutter(sample, census, lut, read_cell_model(BUILT_IN)[0].cell_area or 0, size)


def _labelled(markers: Sequence[Marker], overrides: Overrides, census: Census) -> dict[Marker, list[_Pick]]:
    labels = overrides.labels(census.ids)
    return {
        marker: sorted({_Pick(int(row), bool(positive)) for row, positive in zip(*labels[marker.name], strict=True)})
        for marker in markers
        if marker.name in labels
    }


def _scores(
    sample: Sample, census: Census, lut: Lut, table: Path | None, model: Path | None, threads: int | None
) -> CellTable:
    if table:
        GivenTable(table, sample).check(census)
        given = read_table(table, sample.marker_names)
        if model is None and given.scores is not None and not np.isnan(given.scores).all(axis=0).any():
            return given
    from stainwise.predict.stage import predict_and_score  # with labels or scores given, no network is loaded

    return predict_and_score(sample, lut, model=model, table=table, threads=threads)


def _chosen(markers: Sequence[Marker], table: CellTable, census: Census, choice: Choice) -> dict[Marker, list[_Pick]]:
    picks, in_census = {}, np.searchsorted(census.ids, table.ids)
    whole = _is_whole(census)[in_census]
    for marker, means, scores in zip(markers, table.means.T, np.asarray(table.scores).T, strict=True):
        usable = np.flatnonzero((whole | (whole.sum() < choice.count)) & np.isfinite(means) & np.isfinite(scores))
        if len(usable):
            rows = in_census[usable]
            places = np.column_stack([census.x[rows], census.y[rows]])
            chosen = choose_cells(means[usable], scores[usable], places, choice)
            picks[marker] = sorted(
                _Pick(int(rows[index]), positive, round(float(scores[usable[index]]), 4))
                for index, positive in chosen.items()
            )
    return picks


def _is_whole(census: Census) -> np.ndarray:
    """Slivers and cells cut by the image's edge are the most doubtful of all, and nobody can label them."""
    room = np.min([census.y, census.x, census.shape[0] - 1 - census.y, census.shape[1] - 1 - census.x], axis=0)
    return (census.areas > 0.25 * census.median_area) & (
        room > 0.7 * np.maximum(census.areas, census.median_area) ** 0.5
    )


def _write(cutter: Cutter, marker: Marker, pick: _Pick, paths: dict[str, Path]) -> None:
    labelled, earlier = pick.score is None, [path for path in paths.values() if path.exists()]
    if earlier and not labelled:
        return
    for path in paths.values():
        path.parent.mkdir(parents=True, exist_ok=True)
    target = paths["TruePos" if pick.positive else "TrueNeg"]
    write_thumbnail(target, *cutter.cut(marker, pick.row, pick.score, None if labelled else pick.positive))
    for path in set(earlier) - {target}:
        path.unlink()


def _refuse_namesake(out: Path, sample: Sample, mask_id: str) -> None:
    """Images are often all called image.ome.tif; their cells' labels must not be mixed."""
    for marker, paths in find_thumbnails([out] if out.exists() else []).items():
        start = thumbnail_paths(out, marker, sample.name, "")["TruePos"].stem
        path = next((path for path in paths if path.stem.removeprefix(start).isdecimal()), None)
        if path and (cell := read_thumbnail(path).cell) and cell.sample == sample.name and cell.mask_id != mask_id:
            raise InputError(
                f"{out} already holds thumbnails of a sample named {sample.name}, with another mask than "
                f"{sample.mask.source}; give another --sample or --out"
            )
