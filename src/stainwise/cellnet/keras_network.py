"""The cell network in Keras, its export and its loss. Only training imports this."""

from collections.abc import Iterable, Sequence

import keras
import numpy as np
import tensorflow as tf

from stainwise.cellnet.inputs import CONTEXT
from stainwise.cellnet.odds import SCORE_FLOOR, SHARPNESS
from stainwise.cellnet.planes import PLANES, UNIT, ZERO
from stainwise.network.export import taking_bytes, to_onnx
from stainwise.network.quantise import quantise
from stainwise.network.unet import build_unet

FILTERS = (16, 32, 48, 48)


def build_cell_network(*, dropout: float = 0.0, l2: float = 0.0) -> keras.Model:
    """It works at half the input's resolution and emits four logits a position, one for each pixel under it."""
    return build_unet(PLANES, 4, FILTERS, packed=True, top_kernel=1, context=CONTEXT, dropout=dropout, l2=l2)


def cell_graph(network: keras.Model, typical: Iterable[Sequence[np.ndarray]] | None = None) -> bytes:
    """The ONNX graph that takes `input_planes` and `context_row`. Given `typical` inputs, it works in integers."""
    graph = to_onnx(network, channels_first=False)
    return taking_bytes(graph if typical is None else quantise(graph, typical, UNIT, ZERO), UNIT, ZERO)


def cell_loss(targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """Cross-entropy of each labelled cell's score, and of its pixels.

    The first lets pixels vote with what they can see of their cell; the second keeps the map readable.
    """
    cells = tf.cast(targets[:, 1], tf.int32)
    known = cells > 0
    crop = tf.range(tf.shape(cells)[0])[:, tf.newaxis, tf.newaxis]
    ids, cell = tf.unique((cells + crop * (tf.reduce_max(cells) + 1))[known])
    target, logit = targets[:, 0][known], tf.nn.depth_to_space(logits, 2)[..., 0][known]

    def per_cell(values: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(values, cell, tf.size(ids))

    area = per_cell(tf.ones_like(target))
    score = per_cell(tf.sigmoid(logit)) / area
    odds = SHARPNESS * (tf.math.log(score + SCORE_FLOOR) - tf.math.log(1 - score + SCORE_FLOOR))
    of_cells = tf.nn.sigmoid_cross_entropy_with_logits(per_cell(target) / area, odds)
    of_pixels = per_cell(tf.nn.sigmoid_cross_entropy_with_logits(target, logit)) / area
    # A sliver at the crop's edge says little.
    weight = tf.minimum(area, 30.0)
    return tf.reduce_sum(weight * (0.75 * of_cells + 0.25 * of_pixels)) / (tf.reduce_sum(weight) + 1)
