"""Rebuilds the built-in network from simulated tissue: python -m stainwise.cellnet.rebuild OUT.zip"""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import typer

from stainwise import __version__
from stainwise.cellnet.corpus import simulated_examples
from stainwise.cellnet.examples import Example, crop_batches
from stainwise.cellnet.keras_network import build_cell_network, cell_graph, cell_loss
from stainwise.io.cell_model import StoredNetwork, write_cell_model
from stainwise.network.export import dump_weights
from stainwise.network.trainer import fit, start_tensorflow
from stainwise.progress import track


def rebuild(out: Path, tissues: int = 2500, steps: int = 36_000, cell_area: float = 80.0, seed: int = 0) -> None:
    examples = [
        example
        for tissue in track(range(tissues), "Simulating")
        for example in simulated_examples(seed, tissue, cell_area)
    ]
    start_tensorflow(seed, threads=1)
    network = build_cell_network()
    batches = crop_batches(np.random.default_rng(seed), examples, size=80, batch=14)
    history = fit(network, batches, cell_loss, steps=steps, rate=2e-3, orthogonal=True)
    provenance = {
        "trained_on": f"{len(examples)} simulated fields",
        "steps": steps,
        "seed": seed,
        "final_loss": round(history.training[-1], 4),
        "stainwise": __version__,
    }
    stored = StoredNetwork(
        "built-in",
        cell_graph(network, typical_inputs(examples, seed)),
        dump_weights(network),
        cell_area=cell_area,
        provenance=provenance,
    )
    write_cell_model(out, [stored])


def typical_inputs(examples: Sequence[Example], seed: int) -> list[list[np.ndarray]]:
    batches = crop_batches(np.random.default_rng(seed), examples[:200], size=80, batch=1)
    return [inputs for inputs, _ in islice(batches, 200)]


if __name__ == "__main__":
    typer.run(rebuild)
