"""Labelled outlines: QuPath's GeoJSON, and `regions.json`, which holds those of a whole folder of images.

Coordinates are full-resolution pixels, x then y, with (0, 0) at the top left corner of the first pixel.
"""

import colorsys
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import shapely

from stainwise.errors import InputError
from stainwise.io.atomic import atomic_path
from stainwise.io.text import header_key, read_json
from stainwise.names import match_name, sample_name
from stainwise.progress import log

UNCLASSIFIED = "unclassified"
_MAX_COORDINATE = 1e9
_SLIVER = 0.02


@dataclass(frozen=True)
class Region:
    """A valid polygon or multipolygon. `measurements` and `notes` are written for QuPath to show, and not read."""

    label: str
    shape: shapely.Geometry
    measurements: Mapping[str, float] = field(default_factory=dict)
    notes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outlines:
    """One image's regions; `full` says that every structure in it is outlined."""

    regions: list[Region]
    full: bool = True


def read_outlines(path: Path) -> dict[str | None, Outlines]:
    """The outlines by image file name. GeoJSON names no image, so its only key is None."""
    content = read_json(path)
    if isinstance(content, list) or (isinstance(content, dict) and isinstance(content.get("type"), str)):
        return {None: Outlines(_from_geojson(content, path))}
    if not isinstance(content, dict):
        raise InputError(f"{path} is neither GeoJSON nor a regions.json; export the annotations as GeoJSON")
    return {
        PureWindowsPath(name.strip()).name: _from_entry(entry, f"{path}: {name}") for name, entry in content.items()
    }


def read_regions(path: Path, image: str | None = None) -> list[Region]:
    """The regions of one image. `image`, a file or sample name, picks it out of a `regions.json` with several."""
    by_image = read_outlines(path)
    if (found := outlines_of(by_image, image)) is not None:
        return found.regions
    if len(by_image) == 1 and image is None:
        return next(iter(by_image.values())).regions
    listed = ", ".join(map(str, list(by_image)[:5])) or "no image"
    raise InputError(f"{path} has no outlines for {image or 'one image alone'}; it lists {listed}")


def outlines_of(by_image: Mapping[str | None, Outlines], image: str | None) -> Outlines | None:
    """The entry for an image, whatever the extension under which it is listed."""
    if None in by_image or image in by_image or image is None:
        return by_image.get(None, by_image.get(image))
    stems = {sample_name(None, Path(name)): entry for name, entry in by_image.items() if name}
    return stems.get(match_name(sample_name(None, Path(image)), stems) or "")


def connected(regions: Iterable[Region]) -> list[Region]:
    """Each part of a multipolygon as a structure of its own, less the slivers that a crossed outline leaves."""
    found = []
    for region in regions:
        parts = shapely.get_parts(region.shape)
        largest = max(shapely.area(parts))
        found += [replace(region, shape=part) for part in parts if part.area >= min(_SLIVER * largest, 200)]
    return found


def _from_entry(entry: Any, where: str) -> Outlines:
    fields = {header_key(key): value for key, value in entry.items()} if isinstance(entry, dict) else {}
    if not isinstance(fields.get("regions"), dict) or not all(isinstance(v, list) for v in fields["regions"].values()):
        raise InputError(f'{where} needs "regions", which gives each label a list of polygons')
    full = {"true": True, "1": True, "false": False, "0": False}.get(str(fields.get("full", True)).strip().lower())
    if full is None:
        raise InputError(
            f'{where} has "full": {fields["full"]!r}; write true if every structure is outlined, else false'
        )
    regions = [
        Region(_label(label), _shape([[ring]], f"{where}: polygon {number} of {label!r}"))
        for label, rings in fields["regions"].items()
        for number, ring in enumerate(rings, 1)
    ]
    return Outlines(_with_area(regions, where), full)


def _from_geojson(content: Any, path: Path) -> list[Region]:
    features = content
    if isinstance(content, dict):
        features = content.get("features") if content["type"] == "FeatureCollection" else [content]
    if not isinstance(features, list):
        raise InputError(f'{path} has no list of "features"; export the annotations from QuPath as GeoJSON')
    regions = [_from_feature(feature, f"{path}: feature {number}") for number, feature in enumerate(features, 1)]
    return _with_area(regions, str(path))


def _from_feature(feature: Any, where: str) -> Region:
    try:
        geometry = feature["geometry"] or {"type": "Point"}
        kind, properties = geometry["type"], feature.get("properties") or {}
        named = properties.get("classification") or {}
        if isinstance(named, dict):  # QuPath lists the parts of a derived class under "names"
            named = named.get("name") or ": ".join(named.get("names", []))
        label = _label(named or properties.get("name") or "")
        if kind in ("Point", "MultiPoint", "LineString", "MultiLineString"):
            return Region(label, shapely.Polygon())
        polygons = {"Polygon": [geometry["coordinates"]], "MultiPolygon": geometry["coordinates"]}[kind]
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{where} is not a GeoJSON Feature with a Polygon or MultiPolygon (at {error})") from error
    return Region(label, _shape(polygons, where))


def _label(name: Any) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", str(name)).split()) or UNCLASSIFIED


def _shape(polygons: Any, where: str) -> shapely.Geometry:
    """Lists of rings, the first of each an outline and the others its holes. Crossed outlines are mended."""
    try:
        rings = [[_ring(ring) for ring in polygon] for polygon in polygons]
        parts = [shapely.Polygon(each[0], each[1:]) for each in rings if each and len(each[0]) > 2]
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{where} is not a list of [x, y] points in pixels ({error})") from error
    mended = [part if part.is_valid else shapely.make_valid(part).buffer(0) for part in parts]
    return mended[0] if len(mended) == 1 else shapely.union_all(mended)


def _ring(points: Any) -> np.ndarray:
    ring = np.array(points, float)
    if ring.size and (ring.ndim != 2 or ring.shape[1] not in (2, 3) or not (np.abs(ring) < _MAX_COORDINATE).all()):
        raise ValueError("each point needs two finite numbers")
    return ring[:, :2] if ring.size else ring


def _with_area(regions: list[Region], where: str) -> list[Region]:
    kept = [region for region in regions if region.shape.area > 0]
    if len(kept) < len(regions):
        log.warning("%s: %d points, lines or empty outlines are left out", where, len(regions) - len(kept))
    return kept


def label_colors(regions: Iterable[Region]) -> dict[str, tuple[int, ...]]:
    """A bright colour per label, far apart in hue."""
    labels = sorted({region.label for region in regions})
    hues = ((0.15 + 0.382 * number) % 1 for number in range(len(labels)))
    return {
        label: tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.55, 1))
        for label, hue in zip(labels, hues, strict=True)
    }


def write_geojson(path: Path, regions: Sequence[Region], *, object_type: str = "annotation") -> None:
    """A FeatureCollection that QuPath opens, one feature a line."""
    colors = label_colors(regions)
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8") as out:
        out.write('{"type": "FeatureCollection", "features": [')
        for number, region in enumerate(regions):
            properties = {
                "objectType": object_type,
                "classification": {"name": region.label, "color": colors[region.label]},
                "measurements": {name: round(float(value), 4) for name, value in region.measurements.items()},
                "metadata": dict(region.notes),
            }
            geometry = shapely.set_precision(region.shape, 0.01).__geo_interface__
            feature = {"type": "Feature", "geometry": geometry, "properties": properties}
            out.write(("," if number else "") + "\n" + json.dumps(feature))
        out.write("\n]}\n")


def write_regions_json(path: Path, by_image: Mapping[str, Outlines]) -> None:
    """The format has whole-pixel corners, no holes and one part to a polygon."""
    content = {}
    for image, outlines in by_image.items():
        rings: dict[str, list[Any]] = {}
        for region in connected(outlines.regions):
            corners = np.rint(shapely.get_coordinates(region.shape.exterior)[:-1]).astype(int)
            rings.setdefault(region.label, []).append(corners.tolist())
        content[image] = {"full": outlines.full, "regions": rings}
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(content) + "\n", encoding="utf-8")
