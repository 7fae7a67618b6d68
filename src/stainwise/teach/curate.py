"""One page, needing no server, on which thumbnails are labelled."""

import base64
import zlib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from stainwise.errors import InputError
from stainwise.io.atomic import atomic_path, refuse_overwriting
from stainwise.io.formulas import guard
from stainwise.io.labels import read_labels
from stainwise.io.thumbnails import Cell, Thumbnail
from stainwise.names import match_name, same_sample
from stainwise.progress import log, track
from stainwise.teach.gather import labels_of_cells, list_thumbnails, pick_names, read_marker

MAX_THUMBNAILS = 20_000
_CELLS_ACROSS = 5


def write_page(folders: Sequence[Path], out: Path, *, only: Sequence[str] = (), labels: Path | None = None) -> None:
    """The page starts with the earlier `labels`, and saves them all again, with or without a thumbnail."""
    if out.is_dir():
        raise InputError(f"{out} is a folder; give --out the name of the page, such as {out / 'curate.html'}")
    refuse_overwriting([labels], [out])
    found = list_thumbnails(folders)
    names = pick_names(only, list(found))
    if (count := sum(len(found[name]) for name in names)) > MAX_THUMBNAILS:
        raise InputError(f"{count:,} thumbnails are more than a page's limit of {MAX_THUMBNAILS:,}; choose by --marker")
    earlier = read_labels(labels) if labels else pd.DataFrame(columns=["sample", "marker", "CellID", "positive"])
    markers = []
    for name in track(names, "Reading thumbnails"):
        if shown := _most_doubtful_first(name, read_marker(found[name])):
            given = labels_of_cells([cell for _, cell in shown], name, earlier, labels or out)
            markers.append(_marker(name, shown, given))
            earlier = _without(earlier, name, [cell for _, cell in shown])
    if not markers:
        raise InputError(
            f"no thumbnail in {', '.join(map(str, folders))} has a CellID; cut them with `stainwise thumbnails`"
        )
    others = [
        [guard(sample), guard(marker), str(cell), int(positive)] for sample, marker, cell, positive in earlier.values
    ]
    template = jinja2.Template(files(__package__).joinpath("curate.html").read_text("utf-8"), autoescape=True)
    with atomic_path(out) as partial:
        partial.write_text(template.render(data={"markers": markers, "others": others}), "utf-8")
    log.info("Wrote %s; open it in a browser, on any computer, and save labels.csv from it", out)


def _most_doubtful_first(marker: str, thumbnails: list[Thumbnail]) -> list[tuple[Thumbnail, Cell]]:
    shown = [(thumbnail, thumbnail.cell) for thumbnail in thumbnails if thumbnail.cell]
    if unknown := len(thumbnails) - len(shown):
        log.warning("%s: %d thumbnails are CSPOT's and have no CellID, so can only be sorted by hand", marker, unknown)
    masks = {(cell.sample, cell.mask_id) for _, cell in shown}
    if len({sample for sample, _ in masks}) < len(masks):
        raise InputError(f"thumbnails of {marker} from different masks share a sample name; give each its own --sample")
    return sorted(shown, key=lambda pair: 1 if pair[1].score is None else abs(pair[1].score - 0.5))


def _marker(name: str, shown: list[tuple[Thumbnail, Cell]], given: list[bool | None]) -> dict[str, Any]:
    """`pixels` holds three planes for each cell in turn: the marker, DNA and the cell's own mask."""
    cells, pixels = [], []
    for (thumbnail, cell), label in zip(shown, given, strict=True):
        edge = max(len(thumbnail.picture) - max(round(_CELLS_ACROSS * cell.median_area**0.5), 24), 0) // 2
        inner = slice(edge, len(thumbnail.picture) - edge)
        pixels.append(np.stack([thumbnail.picture, cell.dna, cell.mask == 1])[:, inner, inner].astype(np.uint8))
        if label is None and cell.guess != thumbnail.positive:  # cut from a label, or moved by hand
            label = thumbnail.positive
        cells.append(
            {
                "id": str(cell.cell_id),  # JavaScript's numbers are too short for some
                "sample": cell.sample,
                "csvSample": guard(cell.sample),
                "mask": cell.mask_id,
                "side": pixels[-1].shape[1],
                "score": cell.score,
                "label": "" if label is None else str(int(label)),
            }
        )
    packed = base64.b64encode(zlib.compress(b"".join(planes.tobytes() for planes in pixels), 3)).decode()
    dna = any(planes[1].any() for planes in pixels)
    return {"name": name, "csvName": guard(name), "cells": cells, "pixels": packed, "dna": dna}


def _without(labels: pd.DataFrame, marker: str, cells: list[Cell]) -> pd.DataFrame:
    samples: dict[int, list[str]] = {}
    for cell in cells:
        samples.setdefault(cell.cell_id, []).append(cell.sample)
    on_page = [
        any(not sample or same_sample(sample, other) for other in samples.get(cell_id, ()))
        and bool(match_name(name, [marker]))
        for sample, name, cell_id, _ in labels.values
    ]
    return labels[~np.array(on_page, bool)]
