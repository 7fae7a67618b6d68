"""Results and a truth in; scores out, printed and as files."""

from pathlib import Path

import pandas as pd

from stainwise.evaluate.cells import evaluate_cells
from stainwise.evaluate.regions import evaluate_regions
from stainwise.io.atomic import atomic_path
from stainwise.io.csv_out import write_csv


def evaluate(results: Path, truth: Path, out: Path | None = None, sample: str | None = None) -> str:
    """Outlines are told from cells by the file's ending."""
    if results.suffix.lower() in (".geojson", ".json"):
        regions = evaluate_regions(results, truth, image=sample)
        rows = [{"name": name, **counts.as_dict()} for name, counts in regions.by_label.items()]
        text, tables = str(regions), {"evaluation": pd.DataFrame(rows)}
    else:
        cells = evaluate_cells(results, truth, sample)
        confusions = {f"confusion_{what}": table.reset_index() for what, table in cells.confusions.items()}
        text, tables = str(cells), {"evaluation": cells.scores, **confusions}
    if out is not None:
        for name, table in tables.items():
            with atomic_path(out / f"{results.stem}_{name}.csv") as partial:
                write_csv(partial, table)
    return text
