"""Model files for marker calls: one or more networks, each with the markers that it serves."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stainwise.errors import InputError
from stainwise.io.model import ModelFile, read_model, write_model

BUILT_IN = Path(__file__).parents[1] / "cellnet" / "builtin.zip"
# How pixels are prepared: on the channel's own range and with the mask; the same without the mask; as CSPOT does.
INPUTS = ("stainwise", "unmasked", "cspot")
MAX_HALO = 1024


@dataclass(frozen=True)
class StoredNetwork:
    name: str
    graph: bytes  # ONNX
    weights: bytes | None = None  # Keras, for further training
    markers: tuple[str, ...] = ()
    inputs: str = "stainwise"  # one of INPUTS
    cell_area: float | None = None  # images are resampled to this median cell area; None: never resampled
    statistic: str = "mean"  # of the probability map over a cell
    provenance: dict[str, Any] = field(default_factory=dict)
    reach: tuple[int, int] | None = None  # of a CSPOT network: how far it looks, and its coarsest step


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
        networks = [
            StoredNetwork(
                **{**entry, "markers": tuple(entry["markers"]), "reach": tuple(entry.get("reach") or ()) or None},
                graph=model.parts[f"{index}.onnx"],
                weights=model.parts.get(f"{index}.weights.h5"),
            )
            for index, entry in enumerate(model.manifest["networks"])
        ]
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is a damaged model: its manifest does not match its parts ({error})") from error
    for network in networks:
        if network.inputs not in INPUTS:
            raise InputError(
                f"{path} has a network for inputs of the unknown kind {network.inputs!r}; upgrade stainwise"
            )
    if not networks or not all(map(_is_sound, networks)):
        raise InputError(f"{path} is a damaged model: its manifest has impossible settings; make it again")
    return networks


def _is_sound(network: StoredNetwork) -> bool:
    if network.inputs == "stainwise":
        scaled = isinstance(network.cell_area, int | float) and 10 <= network.cell_area <= 2000
    else:
        scaled = network.cell_area is None
    sizes = [isinstance(size, int) and 0 < size <= MAX_HALO for size in network.reach or ()]
    return (
        scaled
        and sizes == [True, True] * (network.inputs == "cspot")
        and network.statistic in ("mean", "median")
        and all(isinstance(name, str) for name in (network.name, *network.markers))
    )
