import numpy as np
import pandas as pd
import tifffile

from stainwise.simulate import stage


def written(folder, **options):
    stage.write_slide(folder, shape=(300, 330), markers=2, **options)
    return tifffile.imread(folder / "image.ome.tif"), tifffile.imread(folder / "mask.tif")


def test_the_seed_alone_decides_the_slide(tmp_path):
    first, again, other = (written(tmp_path / f"{n}", seed=s, threads=n)[0] for n, s in enumerate((1, 1, 2), 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_tiles_join_without_a_seam(tmp_path, monkeypatch):
    image, mask = written(tmp_path / "whole", condition="hard")
    monkeypatch.setattr(stage, "_TILE", 256)
    tiled_image, tiled_mask = written(tmp_path / "tiled", condition="hard")
    seam = np.s_[..., 250:262]
    assert (mask[seam] == tiled_mask[seam]).mean() > 0.99
    assert np.corrcoef(image[seam].ravel(), tiled_image[seam].ravel())[0, 1] > 0.95


def test_the_truth_lists_the_masks_cells_and_positive_ones_are_brighter(small_slide):
    truth = pd.read_csv(small_slide / "truth.csv", index_col="CellID")
    mask, plane = tifffile.imread(small_slide / "mask.tif"), tifffile.imread(small_slide / "image.ome.tif", key=2)
    means = pd.Series(plane[mask > 0]).groupby(mask[mask > 0]).mean()
    assert truth.index.tolist() == means.index.tolist()
    assert means[truth["CD3"] == 1].median() > 1.8 * means[truth["CD3"] == 0].median()
    assert not truth["CD15"].any()
