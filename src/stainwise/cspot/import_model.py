"""From CSPOT's model folders to one model file."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from stainwise import __version__
from stainwise.errors import InputError
from stainwise.io.cell_model import MAX_HALO, StoredNetwork, write_cell_model
from stainwise.io.cspot_model import find_model_folders, read_cspot_model
from stainwise.progress import log

_FIRST_SAVE = 1000  # CSPOT saves at every thousandth step, starting with the first


def import_models(folder: Path, out: Path) -> None:
    """Each network serves the marker that its folder is named for, and any that a marker sheet gives it."""
    folders = find_model_folders(folder)
    if out.is_dir():
        raise InputError(f"{out} is a folder; give --out the name of the model's file, such as {out / 'model.zip'}")
    if not find_spec("tensorflow"):
        raise InputError("reading CSPOT's checkpoints needs TensorFlow; install stainwise[train]")
    networks = [_import(each) for each in folders]
    write_cell_model(out, networks)
    log.info("Wrote %s, for %s; use it with --model", out, ", ".join(network.name for network in networks))


def _import(folder: Path) -> StoredNetwork:
    from stainwise.cspot.graph import CspotGraph

    model, name = read_cspot_model(folder), folder.name or folder.resolve().name
    settings = model.settings
    if (settings["nChannels"], settings["nClasses"]) != (1, 2) or not 0 < settings["nLayers"] <= 8:
        raise InputError(f"{folder} has the settings {settings}; only models of one channel and two classes convert")
    if not model.deviation or not all(np.isfinite(values).all() for values in model.weights.values()):
        raise InputError(
            f"{folder} has weights that are not numbers, as CSPOT leaves after a blank thumbnail; "
            "give its thumbnails to `stainwise train`"
        )
    try:
        graph = CspotGraph(model)
    except (KeyError, ValueError) as error:
        raise InputError(f"{folder} has weights that do not match its hp.data ({error}); copy it again") from error
    if graph.halo > MAX_HALO:
        raise InputError(f"{folder} looks {graph.halo} pixels around, past the limit of {MAX_HALO}; train a new model")
    updates = int(model.weights.get("Variable", 0))
    if updates < _FIRST_SAVE:
        log.warning(
            "%s holds the weights after %d update(s), so is all but untrained: CSPOT keeps nothing of a run shorter "
            "than %d steps. Give its thumbnails to `stainwise train`.",
            *(folder, updates, _FIRST_SAVE),
        )
    return StoredNetwork(
        name,
        graph.serialize(),
        markers=(name,),
        inputs="cspot",
        statistic="median",
        provenance={"stainwise": __version__, "imported_from": "CSPOT", "updates": updates, "settings": settings},
        reach=(graph.halo, graph.stride),
    )
