"""F1 of `regions cells` on the SOX9-positive cells of outlined buds, given each bud's true outline.

Usage: python benchmarks/regions_cells.py DATA/regions
"""

import argparse
import json
import tempfile
from pathlib import Path

import shapely
from shapely.affinity import translate

from stainwise.evaluate.regions import score_regions
from stainwise.io.polygons import Region, read_regions, write_geojson
from stainwise.regions.stage import find_cells

BUD = "distal acinar tubule bud"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    crops, fields = data / "bud-cells", data / "lungmap"
    cells = json.loads((crops / "cells.json").read_text())
    pairs: dict[str, list[tuple[list[Region], list[Region]]]] = {"lossless crops": [], "JPEG fields": []}
    for name, place in json.loads((crops / "crop_positions.json").read_text()).items():
        buds = [each for each in read_regions(fields / "regions.json", place["source_image"]) if each.label == BUD]
        true = [shapely.Polygon(ring).buffer(0) for ring in cells[name]["green"]]
        x, y = place["x"], place["y"]
        for kind, image, shift in zip(pairs, (crops / name, fields / place["source_image"]), (0, 1), strict=True):
            bud = translate(buds[place["bud_index"]].shape, (shift - 1) * x, (shift - 1) * y)
            with tempfile.TemporaryDirectory() as folder:
                write_geojson(Path(folder, "bud.geojson"), [Region(BUD, bud)])
                found = find_cells(
                    image, fields / "metadata.json", Path(folder, "bud.geojson"), Path(folder), threads=1
                )
            green = [Region("SOX9+", cell.shape) for cell in found if "SOX9" in cell.notes["positive"]]
            pairs[kind].append((green, [Region("SOX9+", translate(shape, shift * x, shift * y)) for shape in true]))
    for kind, scored in pairs.items():
        print(f"{kind}\n{score_regions(scored)}\n")


if __name__ == "__main__":
    main()
