import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from stainwise.cspot.import_model import import_models
from stainwise.cspot.network_map import cspot_scale
from stainwise.errors import InputError
from stainwise.io.cell_model import read_cell_model
from stainwise.io.lut import read_lut
from stainwise.io.markers import Marker
from stainwise.io.raster import ArrayRaster
from stainwise.network.session import Session
from stainwise.predict.stage import predict_and_score
from stainwise.sample import Sample, open_sample


def save_model(folder, pixels, *, levels=2, extras=0, factor=2, size=3, updates=1000, spoil=0.0):
    """Writes a model folder with random weights, and returns the logits that TensorFlow gives with them."""
    rng, weights = np.random.default_rng(0), {"Variable": np.int32(updates)}

    def kernel(name, *shape):
        weights[name] = rng.normal(spoil, np.prod(shape[:3]) ** -0.5, shape).astype(np.float32)
        return weights[name]

    def conv(x, name, width, side=size):
        return tf.nn.conv2d(x, kernel(name, side, side, x.shape[-1], width), 1, "SAME")

    def norm(x, name):
        parts = ("moving_mean", "moving_variance", "beta", "gamma")
        values = (rng.uniform(0.5, 1.5, (4, x.shape[-1])) - [[1], [0], [1], [0]]).astype(np.float32)
        weights.update({f"{name}/{part}": value for part, value in zip(parts, values, strict=True)})
        return tf.nn.batch_normalization(x, *values, 1e-3)

    leaky, skips = tf.nn.leaky_relu, [tf.constant(pixels[np.newaxis, :, :, np.newaxis])]
    for level in range(levels):
        x = conv(skips[-1], f"downsampling/ld{level}/kernelD{level}", 3 << level)
        for index in range(extras):
            x = conv(leaky(x), f"ld{level}/kernelExtra{index}", 3 << level)
        x = norm(x + conv(skips[-1], f"ld{level}/shortcutWeights", 3 << level), f"ld{level}/batch_normalization")
        skips.append(tf.nn.max_pool(leaky(x), factor, factor, "SAME"))
    x = leaky(norm(conv(skips[-1], "lb/kernel1", 3 << levels), "conv"))
    for level in reversed(range(levels)):
        up = kernel(f"lu{level}/kernelU{level}", size, size, 3 << level, x.shape[-1])
        x = leaky(tf.nn.conv2d_transpose(x, up, (*skips[level].shape[:3], 3 << level), factor, "SAME"))
        x = leaky(norm(conv(tf.concat([skips[level], x], 3), f"lu{level}/kernel2", 3 << level), f"lu{level}/conv2"))
        for index in range(extras):
            x = leaky(conv(x, f"lu{level}/kernel2Extra{index}", 3 << level))
    logits = norm(conv(x, "lt/kernel", 2, 1), "batch_normalization").numpy()[0]

    folder.mkdir(parents=True)
    names = list(weights)
    tf.raw_ops.SaveV2(
        prefix=str(folder / "model.ckpt"),
        tensor_names=names,
        shape_and_slices=[""] * len(names),
        tensors=list(weights.values()),
    )
    settings = {"nClasses": 2, "nChannels": 1, "nExtraConvs": extras, "nLayers": levels, "downSampFact": factor}
    for name, value in {"hp": settings | {"stdDev0": 0.03}, "datasetMean": 0, "datasetStDev": 1}.items():
        (folder / f"{name}.data").write_bytes(pickle.dumps(value))
    return logits[..., 1] - logits[..., 0]


PIXELS = np.random.default_rng(1).random((72, 144), np.float32)


@pytest.mark.parametrize("shape", [{}, {"levels": 3, "extras": 2}, {"size": 5}, {"size": 2, "factor": 3}, {"size": 4}])
def test_the_graph_gives_what_tensorflow_gives_and_looks_no_further_than_stated(tmp_path, shape):
    expected = save_model(tmp_path / "CD3", PIXELS, **shape)
    import_models(tmp_path / "CD3", tmp_path / "m.zip")
    (network,) = read_cell_model(tmp_path / "m.zip")
    session = Session(network.graph)
    logits = session(PIXELS[np.newaxis])[0]
    np.testing.assert_allclose(logits, expected, atol=1e-4)
    for column in (0, 7, -1, -8):
        changed = PIXELS.copy()
        changed[:, column] += 100
        reached = np.flatnonzero((session(changed[np.newaxis])[0] != logits).any(axis=0))
        assert np.abs(reached - column % 144).max() <= network.reach[0]


def test_scores_do_not_depend_on_the_tile_and_the_sheet_lends_a_model_to_a_marker(tmp_path):
    for name in ("CD3", "Ki.67"):
        save_model(tmp_path / "CSPOT" / "cspotModel" / name, PIXELS, levels=3)
    import_models(tmp_path, tmp_path / "m.zip")
    image = np.random.default_rng(0).integers(0, 900, (301, 590), np.uint16)
    y, x = np.mgrid[:301, :590]
    markers = [Marker("CD3", 0), Marker("CD8", 0, model="Ki.67")]
    sample = Sample("s", ArrayRaster(image), ArrayRaster(y // 11 * 100 + x // 11), markers)
    small, large = (predict_and_score(sample, read_lut(), model=tmp_path / "m.zip", tile=t).scores for t in (256, 1024))
    np.testing.assert_array_equal(small, large)
    np.testing.assert_array_equal(small[:, 0], small[:, 1])
    assert len(np.unique(small)) > 5


def test_pixels_are_scaled_as_cspot_scales_them():
    for value in (np.uint8(51), np.uint16(51 * 257), np.float32(0.2), np.int32(51)):
        assert cspot_scale(np.array([value])) == pytest.approx(51)


def test_a_pickle_that_would_run_code_is_refused_unrun(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    save_model(tmp_path / "CD3", PIXELS)
    (tmp_path / "CD3" / "hp.data").write_bytes(pickle.dumps(Touch()))
    with pytest.raises(InputError, match="holds Python objects"):
        import_models(tmp_path / "CD3", tmp_path / "m.zip")
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize("name", ["hp.data", "model.ckpt.index", "model.ckpt.data-00000-of-00001"])
def test_a_truncated_file_is_named(tmp_path, name):
    save_model(tmp_path / "CD3", PIXELS)
    (path := tmp_path / "CD3" / name).write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match=name.split(".")[0]):
        import_models(tmp_path / "CD3", tmp_path / "m.zip")


def test_models_that_cspot_spoilt_are_told(tmp_path, caplog):
    save_model(tmp_path / "short", PIXELS, updates=1)
    import_models(tmp_path / "short", tmp_path / "m.zip")
    assert "all but untrained" in caplog.text
    save_model(tmp_path / "blank", PIXELS, spoil=np.nan)
    with pytest.raises(InputError, match="not numbers"):
        import_models(tmp_path / "blank", tmp_path / "m.zip")


def test_a_real_model_gives_cspots_own_scores(shared_data, tmp_path):
    folder = shared_data / "cspot-model"
    import_models(folder / "CD3D", tmp_path / "m.zip")
    sample = open_sample(folder / "image.tif", folder / "mask.tif", folder / "markers.csv")
    table = predict_and_score(sample, read_lut(), model=tmp_path / "m.zip")
    theirs = pd.read_csv(folder / "image_cspotPredict.ome.csv", index_col="label").loc[table.ids, "CD3D"]
    assert np.corrcoef(table.scores[:, 1], theirs)[0, 1] > 0.99
    assert np.abs(table.scores[:, 1] - theirs).mean() < 0.02
