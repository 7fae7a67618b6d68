"""A picture of how each marker's training went."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from stainwise.io.atomic import atomic_path
from stainwise.io.cell_model import StoredNetwork


def write_curves(path: Path, networks: Sequence[StoredNetwork]) -> None:
    columns = min(len(networks), 3)
    rows = -(-len(networks) // columns)
    figure = Figure(figsize=(5.2 * columns, 3.8 * rows), layout="constrained")
    for place, network in enumerate(networks, 1):
        facts, axes = network.provenance, figure.add_subplot(rows, columns, place)
        curves = facts["curves"]
        for part in ("training", "validation"):
            axes.plot(curves["steps"], curves[part], marker=".", label=part)
        axes.axvline(facts["best_step"], color="grey", linestyle=":", label="best weights")
        axes.set(xlabel="step", ylabel="loss", ylim=(0, None))
        axes.set_title(f"{network.name}\n{held_out_figures(network)}", fontsize=9, parse_math=False)
        axes.legend(frameon=False)
    with atomic_path(path) as partial:
        figure.savefig(partial, format="png", dpi=110)


def held_out_figures(network: StoredNetwork) -> str:
    facts = network.provenance
    new, old = facts["held_out"], facts["built_in_held_out"]
    beside = f" (built-in: {old['f1']:.2f}, {old['iou']:.2f})" if old else ""
    return f"F1 {new['f1']:.2f}, IoU {new['iou']:.2f} on {facts['split'][2]} held-out thumbnails{beside}"
