"""`metadata.json`: the specimen, and the probes with the colours in which they are shown."""

import json
import re
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from stainwise.errors import InputError
from stainwise.io.atomic import atomic_path
from stainwise.io.text import header_key, read_json

COLORS = ("green", "red", "white", "yellow", "cyan", "magenta", "blue")
_COLOR_ALIASES = {"gray": "white", "grey": "white", "violet": "magenta", "purple": "magenta"}
_KEY_ALIASES = {"colours": "colors", "colour": "colors", "color": "colors", "markers": "probes", "probe": "probes"}
_CELL_RADIUS_AT_20X = 16.0


@dataclass(frozen=True)
class Metadata:
    """`colors` parallels `probes` or is empty. `cell_radius` is in pixels; `nuclei` names the nuclear channel."""

    probes: tuple[str, ...] = ()
    colors: tuple[str, ...] = ()
    species: str | None = None
    organ: str | None = None
    age: str | None = None
    magnification: float | None = None
    cell_radius: float | None = None
    nuclei: str | None = None

    @property
    def scale(self) -> float | None:
        """The radius of a cell in pixels, as given or as usual at this magnification."""
        return self.cell_radius or (self.magnification and _CELL_RADIUS_AT_20X * self.magnification / 20)


def read_metadata(path: Path) -> Metadata:
    content = read_json(path)
    if isinstance(content, list) and len(content) == 1:
        content = content[0]
    if not isinstance(content, dict):
        raise InputError(f'{path} must be one JSON object, such as {{"probes": ["SOX9"], "colors": ["green"]}}')
    fields = _known_fields(content, path)
    probes, colors = _names(fields, "probes", path), _names(fields, "colors", path)
    if colors and len(colors) != len(probes):
        raise InputError(f"{path} lists {len(probes)} probes but {len(colors)} colors; give one color per probe")
    if len({probe.casefold() for probe in probes}) < len(probes):
        raise InputError(f"{path} lists a probe twice, in {', '.join(probes)}; list each once")
    return Metadata(
        probes,
        tuple(_color(color, path) for color in colors),
        species=_text(fields, "species", path),
        organ=_text(fields, "organ", path),
        age=_text(fields, "age", path),
        magnification=_size(fields, "magnification", path),
        cell_radius=_size(fields, "cell_radius", path),
        nuclei=_text(fields, "nuclei", path),
    )


def _known_fields(content: dict[str, Any], path: Path) -> dict[str, Any]:
    known = {header_key(name): name for name in Metadata.__dataclass_fields__} | _KEY_ALIASES
    fields = {}
    for key, value in content.items():
        if (name := known.get(header_key(key))) is None:
            continue
        if name in fields:
            raise InputError(f"{path} gives {name} twice; remove one")
        fields[name] = value
    # Other keys are the user's own, but a misspelt one would silently drop the age or the scale.
    for key in content:
        close = get_close_matches(key.casefold(), set(known.values()) - set(fields), 1, cutoff=0.85)
        if close and header_key(key) not in known:
            raise InputError(f'{path} has the unknown key "{key}"; did you mean "{close[0]}"?')
    return fields


def _names(fields: dict[str, Any], key: str, path: Path) -> tuple[str, ...]:
    names = fields.get(key) or []
    names = [names] if isinstance(names, str) and "," not in names else names
    if not isinstance(names, list) or not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(f'{path} has "{key}": {json.dumps(names)[:80]}; write a list of names, each in quotes')
    return tuple(name.strip() for name in names)


def _color(name: str, path: Path) -> str:
    color = _COLOR_ALIASES.get(name.lower(), name.lower())
    if color not in COLORS:
        raise InputError(f"{path} names the color {name!r}; use {', '.join(COLORS)}")
    return color


def _text(fields: dict[str, Any], key: str, path: Path) -> str | None:
    value = fields.get(key)
    if isinstance(value, list | dict):
        raise InputError(f'{path} has "{key}": {json.dumps(value)[:80]}; give one value')
    return None if value is None else str(value).strip() or None


def _size(fields: dict[str, Any], key: str, path: Path) -> float | None:
    if (text := _text(fields, key, path)) is None:
        return None
    number = re.fullmatch(r"[x\u00d7]?\s*(\d+(?:\.\d+)?)\s*(?:[x\u00d7]|px)?", text.lower())
    if not number or not 1 <= float(number[1]) <= 1000:
        raise InputError(f'{path} has "{key}": {text!r}; write a number from 1 to 1000, such as 20')
    return float(number[1])


def write_metadata(path: Path, metadata: Metadata) -> None:
    content = {key: value for key, value in asdict(metadata).items() if value}
    if metadata.magnification:
        content["magnification"] = f"{metadata.magnification:g}X"
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
