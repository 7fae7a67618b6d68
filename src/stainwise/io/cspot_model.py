"""CSPOT's model folders: a TensorFlow 1 checkpoint, and three pickles that are read as text and never loaded."""

import pickletools
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from stainwise.errors import InputError

CHECKPOINT = "model.ckpt"
_SETTINGS = ("nChannels", "nClasses", "nLayers", "nExtraConvs", "downSampFact")
_MAX_PICKLE_BYTES = 1 << 16
_NUMBER = re.compile(r"(BIN)?(INT|FLOAT)\d?|LONG\d?")


@dataclass(frozen=True)
class CspotModel:
    settings: dict[str, int]
    mean: float
    deviation: float
    weights: dict[str, np.ndarray]  # under their names in the checkpoint


def find_model_folders(folder: Path) -> list[Path]:
    """`folder` may be one model, CSPOT's folder of models, or a project that holds that."""
    for pattern in ("", "*/", "cspotModel/*/", "CSPOT/cspotModel/*/"):
        if found := sorted(folder.glob(f"{pattern}{CHECKPOINT}.index")):
            return [path.parent for path in found]
    raise InputError(f"{folder} holds no {CHECKPOINT}.index; give a model's folder, such as CSPOT/cspotModel/CD3D")


def read_cspot_model(folder: Path) -> CspotModel:
    named = dict(pairwise(_literals(folder / "hp.data")))
    settings = {name: int(named[name]) for name in _SETTINGS if isinstance(named.get(name), int)}
    if missing := [name for name in _SETTINGS if name not in settings]:
        raise InputError(f"{folder / 'hp.data'} gives no {', '.join(missing)}; copy the model's folder again")
    mean, deviation = (_number(folder / name) for name in ("datasetMean.data", "datasetStDev.data"))
    return CspotModel(settings, mean, deviation, _weights(folder))


def _literals(path: Path) -> list[str | float]:
    """The strings and numbers written in a pickle, in order. Disassembling one runs none of it."""
    try:
        with path.open("rb") as file:
            codes = list(pickletools.genops(file.read(_MAX_PICKLE_BYTES)))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}); copy the model's folder again") from error
    if any(code.name in ("GLOBAL", "STACK_GLOBAL", "INST") for code, _, _ in codes):
        raise InputError(f"{path} holds Python objects, where CSPOT writes plain numbers; do not load it with CSPOT")
    return [
        value for code, value, _ in codes if value is not None and (isinstance(value, str) or _NUMBER.match(code.name))
    ]


def _number(path: Path) -> float:
    values = _literals(path)
    if len(values) != 1 or isinstance(values[0], str):
        raise InputError(f"{path} does not hold one number; copy the model's folder again")
    return float(values[0])


def _weights(folder: Path) -> dict[str, np.ndarray]:
    import tensorflow as tf  # slow, so only once the rest is known to be there

    try:
        reader = tf.train.load_checkpoint(str(folder / CHECKPOINT))
        return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map() if "Adam" not in name}
    except (tf.errors.OpError, IndexError, RuntimeError, ValueError) as error:
        raise InputError(f"{folder / CHECKPOINT} is damaged or incomplete ({error}); copy it again") from error
