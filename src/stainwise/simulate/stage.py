"""A simulated slide as files, written a tile at a time."""

from pathlib import Path

import numpy as np
import pandas as pd

from stainwise.errors import InputError
from stainwise.io.atomic import atomic_path
from stainwise.io.csv_out import write_csv
from stainwise.io.tiled_tiff import tiled_tiff
from stainwise.parallel import map_ordered
from stainwise.progress import track
from stainwise.simulate import panel
from stainwise.simulate.detector import Detector, detect
from stainwise.simulate.layout import Architecture, lay_out
from stainwise.simulate.section import Microtome, Segmenter
from stainwise.simulate.stain import Background, Stain
from stainwise.windows import Window, tile_windows

_TILE = 1024


def write_slide(
    out: Path,
    *,
    shape: tuple[int, int] = (1024, 1024),
    markers: int | None = None,
    condition: str = "mild",
    dense: bool = False,
    diameter: float = 14.0,
    nuclear_mask: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> None:
    """Writes image.ome.tif, mask.tif, markers.csv, phenotypes.csv and truth.csv. DNA comes before the markers."""
    if markers is not None and markers >= len(panel.PATTERNS):
        raise InputError(f"--markers is {markers} but the simulated panel has {len(panel.PATTERNS) - 1} markers")
    names = list(panel.PATTERNS)[: None if markers is None else markers + 1]
    rng = np.random.default_rng(seed)
    plan = Architecture(diameter, patch=12, **({"sparse": 0.03, "epithelium": 0.2, "holes": 0} if dense else {}))
    layout = lay_out(rng, shape, plan)
    microtome = Microtome(rng, layout, Segmenter(cytoplasm=0) if nuclear_mask else Segmenter())
    area, types = panel.assign_types(rng, layout, plan.patch)
    background, optics = panel.CONDITIONS[condition]
    calls, stains = {}, []
    for name in names:
        calls[name] = panel.true_calls(rng, name, area, types)
        haze = Background(diffuse=0.02) if name == "DNA" else background
        stains.append(Stain(rng, layout, calls[name], panel.PATTERNS[name], haze, optics))

    in_mask = np.zeros(len(layout) + 1, bool)
    with (
        tiled_tiff(out / "image.ome.tif", shape, names, np.uint16) as image,
        tiled_tiff(out / "mask.tif", shape, ["cells"], np.uint32) as mask,
    ):

        def render(window: Window) -> None:
            section = microtome.cut(window.grown(int(5 * diameter)))
            inner = window.within(section.window)
            mask.put(0, window, section.mask[inner])
            in_mask[section.mask[inner]] = True
            for channel, stain in enumerate(stains):
                counting = np.random.default_rng([seed, channel, window.top, window.left])
                image.put(channel, window, detect(counting, stain.light(section)[inner], Detector()).clip(0, 65535))

        windows = tile_windows(shape, _TILE)
        for _ in track(map_ordered(render, windows, threads), "Simulating", len(windows)):
            pass

    truth = pd.DataFrame({"CellID": np.arange(1, len(layout) + 1)})
    truth = truth.assign(**{name: calls[name].astype(np.uint8) for name in names[1:]})
    truth["phenotype"] = pd.Categorical.from_codes(types, [cell_type.name for cell_type in panel.CELL_TYPES])
    truth["region"] = pd.Categorical.from_codes(area, panel.AREAS)
    sheet = pd.DataFrame({"channel_number": range(1, len(names) + 1), "marker_name": names})
    for name, frame in {"truth": truth[in_mask[1:]], "markers": sheet, "phenotypes": _workflow(names)}.items():
        with atomic_path(out / f"{name}.csv") as partial:
            write_csv(partial, frame)


def _workflow(markers: list[str]) -> pd.DataFrame:
    """The rules that this much of the panel allows."""
    rows, known = [], {"all"}
    for parent, name, marker in panel.RULES:
        if marker in markers and parent in known:
            known.add(name)
            rows.append({"parent": parent, "phenotype": name, marker: "pos"})
    return pd.DataFrame(rows)
