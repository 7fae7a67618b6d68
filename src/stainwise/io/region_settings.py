"""The settings of the colour and saturation stages, and of the colour classes: a JSON file, also kept in models."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from stainwise.errors import InputError
from stainwise.io.text import read_json

# Each class is a list of boxes in 8-bit OpenCV HSV: [lowest H, S, V] and [highest H, S, V], inclusive.
ColorClasses = Mapping[str, Sequence[Sequence[Sequence[int]]]]
COLOR_CLASSES: ColorClasses = {
    "red": [[[0, 39, 64], [19, 255, 255]], [[160, 39, 64], [179, 255, 255]]],
    "yellow": [[[20, 39, 64], [39, 255, 255]]],
    "green": [[[40, 39, 64], [79, 255, 255]]],
    "cyan": [[[80, 39, 64], [99, 255, 255]]],
    "blue": [[[100, 39, 64], [139, 255, 255]]],
    "violet": [[[140, 39, 64], [159, 255, 255]]],
    "black": [[[0, 0, 0], [179, 255, 63]]],
    "gray": [[[0, 0, 64], [179, 38, 228]]],
    "white": [[[0, 0, 229], [179, 38, 255]]],
}
_MAX_CLASSES = 64


@dataclass(frozen=True)
class Stage:
    """`type` is color or saturation. `blur` is the kernel's width in cell radii, and sizes are areas in cells."""

    type: str
    blur: float = 1.0
    colors: Sequence[str] = ()
    min_size: float = 3.0
    max_size: float = 2000.0


@dataclass(frozen=True)
class Settings:
    """With `stages` None, they are derived from the ontology."""

    stages: Sequence[Stage] | None = None
    color_classes: ColorClasses = field(default_factory=lambda: COLOR_CLASSES)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def read_settings(path: Path | None) -> Settings:
    return Settings() if path is None else parse_settings(read_json(path), path)


def parse_settings(content: Any, source: Path) -> Settings:
    try:
        given = Settings(**content)
        classes = {name: _boxes(name, boxes) for name, boxes in given.color_classes.items()}
        if not 0 < len(classes) <= _MAX_CLASSES:
            raise ValueError(f"there must be 1 to {_MAX_CLASSES} color classes")
        listed = content.get("stages")
        return Settings(None if listed is None else [_checked(Stage(**stage), classes) for stage in listed], classes)
    except (AttributeError, TypeError, ValueError) as error:
        cause = str(error).split("__init__() ")[-1]
        raise InputError(f"{source} has unusable settings: {cause}; docs/regions.md describes them") from error


def _boxes(name: str, boxes: Any) -> list[Any]:
    values = np.array(boxes, float)
    if values.shape[1:] != (2, 3) or not ((values >= 0) & (values <= 255)).all():
        raise ValueError(f"the class {name} is not a list of [[H, S, V], [H, S, V]] from 0 to 255")
    return values.astype(int).tolist()


def _checked(stage: Stage, classes: ColorClasses) -> Stage:
    if stage.type not in ("color", "saturation"):
        raise ValueError(f"a stage's type is {stage.type!r}, not color or saturation")
    if stage.type == "color" and (not stage.colors or set(stage.colors) - set(classes)):
        raise ValueError(f"a color stage needs a list of colors from {', '.join(classes)}")
    if not (0 <= stage.blur <= 100 and 0 <= stage.min_size <= stage.max_size):
        raise ValueError("a stage needs a blur from 0 to 100, and a min_size from 0 to its max_size")
    return stage
