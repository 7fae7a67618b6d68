"""The report of one sample, from its results and, if they are at hand, its pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from stainwise.anatomy.join import cell_points, phenotypes
from stainwise.io import anatomy
from stainwise.io.columns import CELL_ID
from stainwise.io.lut import Lut
from stainwise.io.markers import Marker
from stainwise.io.raster import Raster
from stainwise.io.results import ABSENT, PRESENT
from stainwise.memory import give_back_memory
from stainwise.palette import POSITIVE
from stainwise.parallel import map_ordered
from stainwise.progress import track
from stainwise.report import attention
from stainwise.report.artefacts import artefact_findings
from stainwise.report.examples import Gallery
from stainwise.report.histogram import brief, histogram
from stainwise.report.maps import CellMap, cell_maps
from stainwise.report.page import percent, write_page
from stainwise.report.pictures import picture
from stainwise.report.regions import Backdrop, image_backdrop, region_section
from stainwise.report.types import type_section, type_wording

_TYPE_MAP, _MARKER_MAP, _SMALL_MAP = 900, 320, 240


@dataclass(frozen=True)
class Pixels:
    image: Raster
    mask: Raster | None
    markers: Sequence[Marker]

    def nuclei(self, lut: Lut) -> Marker | None:
        stains = [*self.markers, *(Marker(name or "", channel) for channel, name in enumerate(self.image.names))]
        return next((m for m in stains if (protein := lut.protein(m.name)) and protein.label == "DNA"), None)

    def backdrop(self, lut: Lut, threads: int | None) -> Backdrop:
        shown = self.nuclei(lut) or self.markers[0]
        backdrop = image_backdrop(self.image, shown.channel, shown.name, threads)
        self.image.release()
        return backdrop


def report_path(out: Path, sample: str) -> Path:
    return out / f"{sample}_report.html"


def write_sample_report(cells: AnnData, path: Path, pixels: Pixels | None, lut: Lut, threads: int | None) -> None:
    # First, so that the pass over a whole channel is done before the arrays of every cell are made.
    regions = _regions(cells, pixels, lut, threads)
    give_back_memory()
    calls = np.ascontiguousarray((np.asarray(cells.X) > 0.5).T)
    var, points = _marker_table(cells, calls), cell_points(cells)
    maps = cell_maps(points, pixels.image.shape if pixels else None, (_TYPE_MAP, _MARKER_MAP, _SMALL_MAP))
    large, medium, small = maps or (None, None, None)
    gallery = _gallery(cells, points, pixels, lut) if maps else None
    give_back_memory()
    channels = {marker.name: marker.channel for marker in pixels.markers} if pixels else {}
    rows = var.assign(doubtful=attention.is_doubtful(var)).to_dict("records")

    def card(column: int) -> dict[str, Any]:
        name = var.index[column]
        drawn = _marker_card(cells, column, rows[column], calls[column], medium, gallery, channels.get(name))
        return {"name": name, "anchor": attention.anchor(column), **rows[column], **drawn}

    present_first = np.argsort(var["status"].to_numpy() != PRESENT, kind="stable")
    columns = [column for column in present_first if cells.n_obs and rows[column]["source"] != "name"]
    # Each card makes several arrays over all cells, which on a whole slide are too large to have many of.
    workers = threads if cells.n_obs < 2_000_000 else 1
    markers = list(track(map_ordered(card, columns, workers), "Drawing the report", len(columns)))
    give_back_memory()
    findings = (
        [*attention.marker_findings(var), *attention.pair_findings(list(var.index), calls, lut)] if markers else []
    )
    if small and cells.raw is not None:
        findings += artefact_findings(points, cells.raw.X, np.flatnonzero(var["status"] == PRESENT), small.spacing)
    typed = cells.n_obs and "phenotype" in cells.obs
    write_page(
        path,
        "sample.html",
        sample=cells.uns["stainwise"]["sample"],
        cells=cells.n_obs,
        present=int((var["status"] == PRESENT).sum()),
        findings=[*findings, *attention.type_findings(cells.obs)],
        markers=markers,
        skipped=var.loc[var["source"] == "name", "reason"].to_dict(),
        has_examples=gallery is not None,
        nuclei=pixels and pixels.nuclei(lut),
        types=type_section(cells, phenotypes(cells), calls, large, small) if typed else None,
        regions=regions,
        region_source=anatomy.stored_source(cells),
    )


def _marker_table(cells: AnnData, calls: np.ndarray) -> pd.DataFrame:
    """Values that another tool scaled come with no evidence."""
    positive = calls.sum(axis=1)
    table = pd.DataFrame(index=cells.var_names).assign(
        status=np.where(positive, PRESENT, ABSENT), gate=np.nan, source="given", doubtful_fraction=0.0, reason=""
    )
    stored = {name: np.asarray(cells.var[name]) for name in table if name in cells.var}
    return table.assign(**stored, positive_cells=positive, positive_fraction=positive / max(cells.n_obs, 1))


def _gallery(cells: AnnData, points: np.ndarray, pixels: Pixels | None, lut: Lut) -> Gallery | None:
    if pixels is None or pixels.mask is None:
        return None
    nuclei, ids = pixels.nuclei(lut), cells.obs[CELL_ID].to_numpy(np.int64)
    area = cells.obs["Area"].median() if "Area" in cells.obs else np.nan
    return Gallery(
        pixels.image, pixels.mask, nuclei.channel if nuclei else None, ids, points, area if area > 0 else 200
    )


def _marker_card(
    cells: AnnData,
    column: int,
    facts: dict[Any, Any],
    positive: np.ndarray,
    cell_map: CellMap | None,
    gallery: Gallery | None,
    channel: int | None,
) -> dict[str, Any]:
    means = np.ascontiguousarray(np.asarray((cells if cells.raw is None else cells.raw).X)[:, column])
    probability = np.ascontiguousarray(np.asarray(cells.layers.get("probability", cells.X))[:, column])
    return {
        "map": cell_map and picture(cell_map.highlight(positive, POSITIVE)),
        "histogram": histogram(means, positive, facts["gate"]),
        "gate_intensity": brief(np.expm1(facts["gate"])),
        "examples": gallery.examples(channel, means, probability, positive)
        if gallery and channel is not None
        else None,
    }


def _regions(cells: AnnData, pixels: Pixels | None, lut: Lut, threads: int | None) -> dict[str, Any] | None:
    if anatomy.stored_source(cells) is None or (table := anatomy.stored_structures(cells)).empty:
        return None
    backdrop = pixels.backdrop(lut, threads) if pixels else None
    section = region_section(table, anatomy.stored_shapes(cells), anatomy.region_colors(cells), backdrop)
    labels, types = pd.Categorical(cells.obs["region"]), phenotypes(cells)
    counts = anatomy.count_types(labels.codes, len(labels.categories), types)
    words = type_wording(cells, types)
    for kind in section["kinds"]:
        held = counts[labels.categories.get_loc(kind["label"])]
        commonest = [place for place in np.argsort(-held, kind="stable")[:4] if held[place]]
        shares = (f"{words[types.categories[place]]} {percent(held[place] / held.sum())}" for place in commonest)
        kind["make_up"] = ", ".join(shares) if "phenotype" in cells.obs else ""
    return section | {"outside": int((labels.codes < 0).sum())}
