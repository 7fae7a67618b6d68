"""Rebuilds the built-in network from simulated tissue: python -m stainwise.cellnet.rebuild OUT.zip"""

from collections.abc import Sequence
from itertools import islice
from math import ceil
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

# The first round learns what a stain is. The second meets more streaks, folds, blur and wide sheets, on new tissues.
_ROUNDS = ((range(2500), False, 36_000, 2e-3), (range(2500, 5500), True, 45_000, 4e-4))
# Taken whole, the second round also teaches it to doubt real sheets of positive cells.
_SECOND_ROUND_SHARE = 0.25


def rebuild(out: Path, effort: float = 1.0, cell_area: float = 80.0, seed: int = 0) -> None:
    """`effort` scales the numbers of tissues and of steps."""
    start_tensorflow(seed, threads=1)
    network, rounds, weights = build_cell_network(), [], []
    for tissues, flawed, steps, rate in _ROUNDS:
        examples = [
            example
            for tissue in track(tissues[: ceil(effort * len(tissues))], "Simulating")
            for example in simulated_examples(seed, tissue, cell_area, flawed=flawed)
        ]
        batches = crop_batches(np.random.default_rng(seed), examples, size=80, batch=14)
        history = fit(network, batches, cell_loss, steps=ceil(effort * steps), rate=rate, orthogonal=True)
        rounds.append({"fields": len(examples), "steps": history.steps[-1], "loss": round(history.training[-1], 4)})
        weights.append(network.get_weights())
    network.set_weights(
        [first + _SECOND_ROUND_SHARE * (second - first) for first, second in zip(*weights, strict=True)]
    )
    provenance = {"trained_on": "simulated fields", "rounds": rounds, "seed": seed, "stainwise": __version__}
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
