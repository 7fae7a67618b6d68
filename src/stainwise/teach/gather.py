"""A marker's thumbnails from several folders, and the labels that belong to them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from stainwise.errors import InputError
from stainwise.io.thumbnails import Cell, Thumbnail, find_thumbnails, read_thumbnail
from stainwise.names import match_name, same_sample, with_near_matches
from stainwise.progress import log


def list_thumbnails(folders: Sequence[Path]) -> dict[str, list[Path]]:
    if not (found := find_thumbnails(folders)):
        raise InputError(
            f"there are no thumbnails in {', '.join(map(str, folders))}; they belong in MARKER/TruePos and "
            "MARKER/TrueNeg, where `stainwise thumbnails` puts them"
        )
    return found


def pick_names(only: Sequence[str], known: Sequence[str]) -> list[str]:
    """The markers that --marker names, or all."""
    names = {name: match_name(name, known) for name in only}
    if unknown := [with_near_matches(name, known) for name, found in names.items() if found is None]:
        raise InputError(f"--marker names {', '.join(unknown)}, but the markers here are {', '.join(known) or 'none'}")
    return [name for name in known if not only or name in names.values()]


def read_marker(paths: Sequence[Path]) -> list[Thumbnail]:
    """Each cell once, in an order that does not depend on the folders. A copy in NegToPos or PosToNeg wins."""
    found: dict[tuple[str, str, int], tuple[Path, Thumbnail]] = {}
    for path in sorted(paths, key=_is_correction, reverse=True):
        thumbnail = read_thumbnail(path)
        cell = thumbnail.cell
        key = (cell.sample, cell.mask_id, cell.cell_id) if cell else (thumbnail.source, path.name, 0)
        first, kept = found.setdefault(key, (path, thumbnail))
        if cell and kept.positive != thumbnail.positive and _is_correction(first) == _is_correction(path):
            raise InputError(f"{first} and {path} are the same cell, sorted as positive and as negative; remove one")
        if not cell and kept.positive != thumbnail.positive and not _is_correction(first):
            found[(*key[:2], 1)] = path, thumbnail  # CSPOT's files may be numbered afresh in each bin
    return [found[key][1] for key in sorted(found)]


def _is_correction(path: Path) -> bool:
    return "to" in path.parent.name.lower()


def labels_of_cells(cells: Sequence[Cell], marker: str, labels: pd.DataFrame, path: Path) -> list[bool | None]:
    """For each cell, its label for this marker in `labels`, which were read from `path`."""
    names = [name for name in labels["marker"].unique() if match_name(name, [marker])]
    rows = labels[labels["marker"].isin(names)]
    masks = {(cell.sample, cell.mask_id) for cell in cells}
    known: dict[tuple[str, int], bool] = {}
    for name, group in rows.groupby("sample"):
        samples = [sample for sample, _ in masks if not name or same_sample(str(name), sample)]
        if len(samples) > 1:
            cause = f"names the sample {name}" if name else "names no sample"
            raise InputError(
                f"{path} {cause}, which fits {marker} thumbnails of {len(samples)} different masks; "
                "give each image its own --sample, and the labels a column named sample"
            )
        for sample in samples:
            known |= {(sample, i): bool(p) for i, p in zip(group["CellID"], group["positive"], strict=True)}
    return [known.get((cell.sample, cell.cell_id)) for cell in cells]


def relabel(thumbnails: Sequence[Thumbnail], marker: str, labels: pd.DataFrame, path: Path) -> list[Thumbnail]:
    """The labelled thumbnails, whichever bin they lie in. CSPOT's have no CellID, and keep to their bins."""
    cells = [thumbnail.cell for thumbnail in thumbnails if thumbnail.cell]
    verdicts = iter(labels_of_cells(cells, marker, labels, path))
    kept = [
        replace(thumbnail, positive=verdict)
        for thumbnail in thumbnails
        if (verdict := next(verdicts) if thumbnail.cell else thumbnail.positive) is not None
    ]
    given = sum(bool(match_name(name, [marker])) for name in labels["marker"])
    if (unused := given - sum(bool(thumbnail.cell) for thumbnail in kept)) > 0:
        log.warning(
            "%s: %d of the %d labels in %s have no thumbnail; `stainwise thumbnails --labels` cuts them",
            *(marker, unused, given, path),
        )
    return kept
