"""Training the cell network on a lesson. Only `train` imports this, and with it TensorFlow."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from stainwise.cellnet.examples import Example, crop_batches
from stainwise.cellnet.inputs import context_planes, input_planes
from stainwise.cellnet.keras_network import build_cell_network, cell_loss
from stainwise.cellnet.view import STRIDE
from stainwise.network.export import dump_weights, load_weights, to_onnx
from stainwise.network.trainer import Batch, History, Loss, fit, start_tensorflow
from stainwise.teach.assess import Quality, assess
from stainwise.teach.lesson import Lesson, jittered, rescaled

BATCH = 16
SCRATCH_RATE, SCRATCH_STEPS = 5e-4, 2500
TUNING_RATE, TUNING_STEPS = 5e-4, 300
_MOST_VALIDATED = 256


@dataclass(frozen=True)
class Learnt:
    graph: bytes
    weights: bytes
    history: History
    held_out: Quality
    built_in: Quality | None  # on the same thumbnails; it cannot judge those with no mask


def learn(
    lesson: Lesson, built_in: bytes, *, scratch: bool, steps: int | None, seed: int, threads: int | None
) -> Learnt:
    """Trains on 60 %, keeps the weights that do best on another 20 %, and measures them on the rest."""
    start_tensorflow(seed, threads)
    rng, split = np.random.default_rng(seed), lesson.split
    network = build_cell_network(dropout=0.15, l2=1e-6) if scratch else build_cell_network()
    forward = tf.function(network, autograph=False, reduce_retracing=True)
    loss = cell_loss if lesson.cell_area else _pixel_loss

    def measure() -> Quality:
        examples = [lesson.examples[row] for row in split.test]
        logits = tf.nn.depth_to_space(_logits(forward, examples), 2)[..., 0]
        return assess(tf.sigmoid(logits).numpy(), examples, lesson.positive[split.test])

    def validate() -> float:
        examples = [lesson.examples[row] for row in split.validation[:: 1 + len(split.validation) // _MOST_VALIDATED]]
        targets = np.array([(example.target, example.cells) for example in examples], np.float32)
        return float(loss(targets, _logits(forward, examples)))

    before, untrained = None, network.get_weights()
    if lesson.cell_area:
        load_weights(network, built_in)
        before = measure()
    if scratch:
        network.set_weights(untrained)
    steps = steps or (SCRATCH_STEPS if scratch else TUNING_STEPS)
    history = _fit(network, _batches(lesson, split.training, scratch, rng), loss, steps, scratch, validate)
    held_out = measure()
    if not scratch:
        # A few dozen labels are too precious to leave two in five unused.
        best = history.steps[int(np.argmin(history.validation))]
        _fit(network, _batches(lesson, np.arange(len(lesson.examples)), scratch, rng), loss, best, scratch, None)
    return Learnt(to_onnx(network), dump_weights(network), history, held_out, before)


def _fit(
    network: keras.Model,
    batches: Iterator[Batch],
    loss: Loss,
    steps: int,
    scratch: bool,
    validate: Callable[[], float] | None,
) -> History:
    rate = SCRATCH_RATE if scratch else TUNING_RATE
    return fit(network, batches, loss, steps=steps, rate=rate, anneal=not scratch and steps > 1, validate=validate)


def _pixel_loss(targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    pixels = tf.nn.depth_to_space(logits, 2)[..., 0]
    return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(targets[:, 0], pixels))


def _batches(lesson: Lesson, rows: np.ndarray, scratch: bool, rng: np.random.Generator) -> Iterator[Batch]:
    size = max(len(lesson.examples[0].mask) - STRIDE, 2 * STRIDE)
    while True:
        varied = [
            rescaled(lesson.examples[row], lesson.ranges[row], rng) if scratch else jittered(lesson.examples[row], rng)
            for row in rng.choice(rows, min(len(rows), 8 * BATCH), replace=False)
        ]
        batches = crop_batches(rng, varied, size=size, batch=BATCH)
        for _ in range(max(len(varied) // BATCH, 1)):
            yield next(batches)


def _logits(forward: Callable[[list[np.ndarray]], tf.Tensor], examples: Sequence[Example]) -> tf.Tensor:
    outputs = []
    for start in range(0, len(examples), 2 * BATCH):
        some = examples[start : start + 2 * BATCH]
        planes = [input_planes(example.stretched.astype(np.float32), example.mask) for example in some]
        contexts = [context_planes(example.context, example.mask.shape) for example in some]
        outputs.append(forward([np.moveaxis(np.stack(part), 1, -1) for part in (planes, contexts)]))
    return tf.concat(outputs, 0)
