"""Model files for marker calls: one or more networks, each with the markers that it serves."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stainwise.errors import InputError
from stainwise.io.model import ModelFile, read_model, write_model

BUILT_IN = Path(__file__).parents[1] / "cellnet" / "builtin.zip"


@dataclass(frozen=True)
class StoredNetwork:
    name: str
    graph: bytes  # ONNX
    weights: bytes | None = None  # Keras, for further training
    markers: tuple[str, ...] = ()
    inputs: str = "stainwise"  # how pixels are prepared for it
    cell_area: float | None = None  # images are resampled to this median cell area; None: never resampled
    statistic: str = "mean"  # of the probability map over a cell
    provenance: dict[str, Any] = field(default_factory=dict)


def write_cell_model(path: Path, networks: Sequence[StoredNetwork]) -> None:
    parts, entries = {}, []
    for index, network in enumerate(networks):
        entry = {key: value for key, value in vars(network).items() if key not in ("graph", "weights")}
        parts[f"{index}.onnx"] = network.graph
        if network.weights is not None:
            parts[f"{index}.weights.h5"] = network.weights
        entries.append(entry)
    write_model(path, ModelFile("cells", {"networks": entries}, parts))


def read_cell_model(path: Path) -> list[StoredNetwork]:
    model = read_model(path, "cells")
    try:
        return [
            StoredNetwork(
                **{**entry, "markers": tuple(entry["markers"])},
                graph=model.parts[f"{index}.onnx"],
                weights=model.parts.get(f"{index}.weights.h5"),
            )
            for index, entry in enumerate(model.manifest["networks"])
        ]
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is a damaged model: its manifest does not match its parts ({error})") from error
