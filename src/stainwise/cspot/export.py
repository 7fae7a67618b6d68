"""Our results under the keys that CSPOT's own have, for scripts that were written for those."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from stainwise.io.atomic import refuse_overwriting
from stainwise.io.cspot_results import export_paths, write_cspot_results
from stainwise.io.results import PRESENT, read_results
from stainwise.progress import log


def as_cspot(cells: AnnData) -> AnnData:
    """DNA and blank channels are left out, as CSPOT leaves out DNA."""
    kept = (cells.var["source"] != "name").to_numpy()
    var, rows = cells.var[kept], cells.obs_names.astype(object)
    # HDF5 reads a slash in a column's name as a group.
    names = var.index.str.replace("/", "_").astype(object)
    means = np.asarray(cells.raw.X, float)[:, kept]
    clipped = means.clip(*np.nanpercentile(means, [0.01, 99.99], axis=0)) if means.size else means
    scores = cells.layers["score"][:, kept] if "score" in cells.layers else np.full(means.shape, np.nan)
    calls = np.array(["neg", "pos"], object)[cells.layers["call"][:, kept].astype(int)]
    return AnnData(
        np.asarray(cells.X)[:, kept].astype(float).round(4),
        obs=cells.obs.copy(),
        var=pd.DataFrame(index=names),
        layers={"preProcessed": np.log1p(clipped.clip(0))},
        raw={"X": means, "var": pd.DataFrame(index=names)},
        uns={
            "all_markers": list(cells.var_names),
            "csScore": pd.DataFrame(scores, rows, names).loc[:, np.isfinite(scores).any(axis=0)],
            "cspotOutput": pd.DataFrame(calls, rows, names, dtype=object),
            "failedMarkers": {cells.uns["stainwise"]["sample"]: list(names[var["status"] != PRESENT])},
            "predictedGates": dict(zip(names, var["gate"].tolist(), strict=True)),
        },
    )


def export_results(results: Path, out: Path) -> None:
    cells = read_results(results)
    paths = export_paths(out, cells.uns["stainwise"]["sample"])
    refuse_overwriting([results], paths)
    write_cspot_results(as_cspot(cells), paths)
    log.info("Wrote %s", ", ".join(map(str, paths)))
