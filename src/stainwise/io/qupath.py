"""Objects as QuPath imports and exports them, streamed out and read back with their properties."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from stainwise.errors import InputError
from stainwise.io.text import read_json
from stainwise.palette import Color


@dataclass(frozen=True)
class Properties:
    """`classes` has several entries for what QuPath shows as `Tumor: Positive`."""

    classes: tuple[str, ...]
    name: str = ""
    color: Color | None = None
    measurements: Mapping[str, float] = field(default_factory=dict)
    notes: Mapping[str, str] = field(default_factory=dict)


def _opening(origin: str) -> str:
    return f'{{"type": "FeatureCollection", "origin": "stainwise {origin}", "features": [\n'


def write_objects(path: Path, objects: Iterable[tuple[str, Properties]], kind: str, origin: str) -> None:
    """Each object is a geometry, already as GeoJSON, with its properties. Callers wrap this in `atomic_path`."""
    with path.open("w", encoding="utf-8") as out:
        out.write(_opening(origin))
        for number, (geometry, given) in enumerate(objects):
            properties = {
                "objectType": kind,
                "name": given.name,
                "classification": _classification(given.classes, given.color),
                "measurements": {name: value for name, value in given.measurements.items() if math.isfinite(value)},
                "metadata": given.notes,
            }
            filled = json.dumps({key: value for key, value in properties.items() if value}, separators=(",", ":"))
            out.write((",\n" if number else "") + f'{{"type":"Feature","geometry":{geometry},"properties":{filled}}}')
        out.write("\n]}\n")


@lru_cache(maxsize=1024)
def _classification(classes: tuple[str, ...], color: Color | None) -> dict[str, Any]:
    parts = [part for name in classes for part in split_class(name)]
    return {"names": parts, "color": color} if len(parts) > 1 else {"name": parts[0], "color": color} if parts else {}


def has_origin(path: Path, origin: str) -> bool:
    """Whether `write_objects` wrote this file for that command. QuPath's own export does not keep the mark."""
    opening = _opening(origin).strip().encode()
    with path.open("rb") as file:
        return file.read(len(opening)) == opening


def object_types(path: Path) -> set[str]:
    """Such as annotation, detection and cell. Found without parsing the file."""
    return {kind.decode() for kind in set(re.findall(rb'"objectType"\s*:\s*"(\w+)"', path.read_bytes()))}


def read_properties(path: Path) -> Iterator[tuple[str, Properties]]:
    """Each object's type and properties, children included."""
    content = read_json(path)
    features = content.get("features", [content]) if isinstance(content, dict) else content
    try:
        yield from _walk(features)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not a list of QuPath objects (at {error}); export them with File > Export objects as GeoJSON"
        ) from error


def _walk(features: Any) -> Iterator[tuple[str, Properties]]:
    for feature in features:
        stored = feature["properties"] or {}
        named = stored.get("classification") or {}
        names = [named] if isinstance(named, str) else named.get("names") or [named.get("name", "")]
        measurements = stored.get("measurements") or {}
        if isinstance(measurements, list):  # before QuPath 0.4
            measurements = {entry["name"]: entry["value"] for entry in measurements}
        numbers = {name: value for name, value in measurements.items() if isinstance(value, int | float)}
        classes = tuple(part for name in names for part in split_class(name))
        yield stored.get("objectType", ""), Properties(classes, str(stored.get("name", "")), measurements=numbers)
        yield from _walk(stored.get("childObjects", ()))


def split_class(name: str) -> tuple[str, ...]:
    """QuPath takes a colon to separate classes."""
    return tuple(part.strip() for part in name.split(":") if part.strip())
