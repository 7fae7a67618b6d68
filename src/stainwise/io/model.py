"""Model files: a zip of a versioned JSON manifest and the parts that it names. Nothing in one is ever executed."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stainwise.errors import InputError
from stainwise.io.atomic import atomic_path

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 1 << 30
_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class ModelFile:
    """`kind` says which command the model serves; `parts` holds ONNX graphs, Keras weights and XGBoost JSON."""

    kind: str
    manifest: dict[str, Any]
    parts: dict[str, bytes]


def write_model(path: Path, model: ModelFile) -> None:
    manifest = {"format_version": FORMAT_VERSION, "kind": model.kind, **model.manifest}
    with atomic_path(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in {_MANIFEST: json.dumps(manifest, indent=1).encode(), **model.parts}.items():
            # A bare ZipInfo has a fixed date, so equal models are equal files.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_model(path: Path, kind: str) -> ModelFile:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to more than the limit for a model, {MAX_UNPACKED_BYTES >> 20} MB")
            parts = {entry.filename: archive.open(entry).read(entry.file_size) for entry in archive.infolist()}
        manifest = json.loads(parts.pop(_MANIFEST))
        version, found = int(manifest["format_version"]), manifest["kind"]
    except InputError:
        raise
    except (OSError, zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a readable stainwise model: {error}") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has model format {version}, newer than this stainwise reads; upgrade stainwise")
    if found != kind:
        raise InputError(f"{path} is a model for {found}, but this command needs one for {kind}")
    del manifest["format_version"], manifest["kind"]
    return ModelFile(kind, manifest, parts)
