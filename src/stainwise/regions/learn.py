"""Training the region network. Only `regions train` imports this, and with it TensorFlow."""

from collections.abc import Sequence

import tensorflow as tf

from stainwise.network.export import to_onnx
from stainwise.network.trainer import fit, start_tensorflow
from stainwise.network.unet import build_unet
from stainwise.regions.crops import Example, batches
from stainwise.regions.maps import FILTERS, STEM

_DEPTH_WEIGHT = 3.0
_RATE = 2e-3


def _loss(wanted: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
    depth, depth_weight, label, label_weight = tf.unstack(wanted, axis=-1)
    naming = tf.nn.sparse_softmax_cross_entropy_with_logits(tf.cast(label, tf.int32), output[..., 1:])
    outlining = tf.sqrt(tf.square(output[..., 0] - depth) + 0.01)
    return tf.reduce_mean(label_weight * naming + _DEPTH_WEIGHT * depth_weight * outlining)


def train_network(examples: Sequence[Example], labels: int, *, steps: int, seed: int, threads: int | None) -> bytes:
    """An ONNX graph whose output is the depth, then a logit for the background and for each label."""
    start_tensorflow(seed, threads)
    network = build_unet(len(examples[0].planes), labels + 2, FILTERS, stem=STEM, dropout=0.1)
    fit(network, batches(examples, seed), _loss, steps=steps, rate=_RATE)
    return to_onnx(network)
