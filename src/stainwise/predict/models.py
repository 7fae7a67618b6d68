"""Which network judges each marker, and with what knowledge of the marker."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from stainwise.cellnet.inputs import CONTEXT, context_row
from stainwise.cellnet.planes import input_planes
from stainwise.cellnet.view import STRIDE, NetworkView
from stainwise.channels import why_not_a_marker
from stainwise.cspot.network_map import CspotMap
from stainwise.errors import InputError
from stainwise.io.cell_model import BUILT_IN, StoredNetwork, read_cell_model
from stainwise.io.lut import Lut
from stainwise.io.markers import Marker
from stainwise.names import match_name, with_near_matches
from stainwise.network.session import Session
from stainwise.parallel import map_ordered
from stainwise.predict.census import Census
from stainwise.predict.measure import MappedChannel
from stainwise.predict.network_map import NetworkMap
from stainwise.progress import log, track
from stainwise.sample import Sample
from stainwise.teach.unmasked import UnmaskedView

_GRAPH_FAULTS = (
    runtime.Fail,
    runtime.InvalidArgument,
    runtime.InvalidGraph,
    runtime.InvalidProtobuf,
    runtime.NotImplemented,
    runtime.RuntimeException,
    ValueError,
)


def choose_networks(markers: Sequence[Marker], model: Path | None, lut: Lut) -> list[StoredNetwork | None]:
    """For each marker, the network that the sheet names, else one trained for it, else the built-in one.

    DNA and blank channels get none.
    """
    (built_in,) = read_cell_model(BUILT_IN)
    offered = _working_networks(model) if model else []
    by_name = {network.name: network for network in (built_in, *offered)}
    by_marker = {marker: network for network in offered for marker in network.markers}

    def choose(marker: Marker) -> StoredNetwork | None:
        if why_not_a_marker(marker.name, lut):
            return None
        if marker.model is None or model is None:
            return by_marker.get(match_name(marker.name, by_marker) or "", built_in)
        if (name := match_name(marker.model, by_name)) is None:
            raise InputError(
                f"the marker sheet asks for the model {with_near_matches(marker.model, by_name)} for {marker.name}, "
                f"but {model} holds {', '.join(network.name for network in offered)}; correct the sheet"
            )
        return by_name[name]

    chosen = [choose(marker) for marker in markers]
    if model and not any(network is other for network in chosen for other in offered):
        # Not an error: in a cohort, one model is given to samples of different panels.
        log.warning(
            "%s serves %s, none of which is a marker here; to use it, name it in the marker sheet's model column",
            model,
            ", ".join(by_marker),
        )
    if model is None and (named := [marker.name for marker in markers if marker.model]):
        log.warning("The sheet names a model for %s, but with no --model the built-in one is used", ", ".join(named))
    return chosen


def _working_networks(model: Path) -> list[StoredNetwork]:
    """Each graph is tried on a blank tile, so that a damaged one shows before any heavy work."""
    networks = read_cell_model(model)
    for network in networks:
        side = network.reach[1] if network.reach else STRIDE
        if network.inputs == "cspot":
            inputs, shape = [np.zeros((1, side, side), np.float32)], (1, side, side)
        else:
            blank = np.zeros((side, side), np.int8)
            inputs = [input_planes(blank, blank), context_row(np.zeros(CONTEXT), side)]
            shape = (side // 2, side // 2, 4)
        damaged = f"{model} is a damaged model: its network {network.name}"
        try:
            logits = Session(network.graph)(*inputs)
        except _GRAPH_FAULTS as error:
            raise InputError(f"{damaged} does not run ({error}); train or import it again") from error
        if logits.shape != shape or not np.isfinite(logits).all():
            raise InputError(f"{damaged} gives no map of probabilities; train or import it again")
    return networks


def compartment_of(marker: Marker, lut: Lut) -> str:
    return marker.compartment or lut.compartment(marker.name)


def network_channels(
    sample: Sample, census: Census, networks: Sequence[StoredNetwork | None], lut: Lut, threads: int | None
) -> list[MappedChannel]:
    """Samples each channel's brightness, and so readies it for its network."""
    session = cache(Session)
    samples = census.sample_windows()
    views = {
        area: NetworkView(sample.image, sample.mask, samples, census.median_area, area)
        for area in {network.cell_area for network in networks if network and network.cell_area}
    }
    unmasked = UnmaskedView(sample.image, sample.mask, samples)
    sessions = [session(network.graph) if network else None for network in networks]

    def ready(index: int) -> MappedChannel:
        marker, network, running = sample.markers[index], networks[index], sessions[index]
        if network is None or running is None or not samples:
            return MappedChannel(marker.channel, None, "mean")
        if network.reach:
            as_cspot = CspotMap(running, sample.image, marker.channel, *network.reach)
            return MappedChannel(marker.channel, as_cspot, network.statistic)
        view = views[network.cell_area] if network.cell_area else unmasked
        probabilities = NetworkMap(running, view, marker.channel, compartment_of(marker, lut))
        return MappedChannel(marker.channel, probabilities, network.statistic)

    unknown = [m.name for m, n in zip(sample.markers, networks, strict=True) if n and n.cell_area and not m.compartment]
    if unknown := [with_near_matches(name, lut.near(name)) for name in unknown if lut.protein(name) is None]:
        log.warning(
            "Not in the ontology, so judged without knowing where in a cell they belong: %s. "
            "A compartment column in the marker sheet would help.",
            ", ".join(unknown),
        )
    return list(track(map_ordered(ready, range(len(networks)), threads), "Sampling channels", len(networks)))
