"""What `regions train` learns, as a model file of kind "regions"."""

from dataclasses import dataclass, fields
from pathlib import Path

from stainwise.errors import InputError
from stainwise.io.model import ModelFile, read_model, write_model
from stainwise.io.region_settings import Settings, parse_settings

KIND = "regions"
VERSION = 1
_NETWORK, _TREES = "network.onnx", "classifier.json"


@dataclass(frozen=True)
class RegionModel:
    labels: list[str]
    terms: list[str | None]
    """Per label, the ontology's structure."""
    roles: list[list[str | None]]
    """Per label and probe, what the ontology said in training; the classifier's evidence depends on it."""
    probes: list[str]
    colors: list[str]
    has_nuclei: bool
    shrink: int
    """How many times the training images were reduced."""
    cell_radius: float | None
    """In the training images' pixels, if their metadata told."""
    areas: list[float]
    """The least and the most that a candidate may cover, in reduced pixels."""
    reference: list[list[float]]
    """The colour profile of the reference image."""
    settings: Settings
    network: bytes
    trees: bytes


def write_region_model(path: Path, model: RegionModel) -> None:
    manifest = {field.name: getattr(model, field.name) for field in fields(model)}
    parts = {_NETWORK: manifest.pop("network"), _TREES: manifest.pop("trees")}
    write_model(path, ModelFile(KIND, {"version": VERSION, **manifest, "settings": model.settings.as_json()}, parts))


def read_region_model(path: Path) -> RegionModel:
    stored = read_model(path, KIND)
    manifest = dict(stored.manifest)
    if (version := manifest.pop("version", None)) != VERSION:
        raise InputError(
            f"{path} is a region model of version {version}, but this release reads {VERSION}; train again"
        )
    try:
        settings = parse_settings(manifest.pop("settings"), path)
        return RegionModel(**manifest, settings=settings, network=stored.parts[_NETWORK], trees=stored.parts[_TREES])
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is an incomplete region model ({error}); train it again") from error
