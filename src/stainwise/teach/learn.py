"""Training the cell network on a lesson. Only `train` imports this, and with it TensorFlow."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from stainwise.cellnet.examples import Example, crop_batches, network_inputs
from stainwise.cellnet.keras_network import build_cell_network, cell_graph, cell_loss
from stainwise.cellnet.view import STRIDE
from stainwise.network.export import dump_weights, load_weights
from stainwise.network.trainer import Batch, History, Loss, fit, start_tensorflow
from stainwise.teach.assess import Quality, assess
from stainwise.teach.lesson import Lesson, jittered, rescaled
from stainwise.teach.neighbours import Neighbours

Forward = Callable[[list[np.ndarray]], tf.Tensor]

BATCH = 16
SCRATCH_RATE, SCRATCH_STEPS = 5e-4, 2000
TUNING_RATE, TUNING_STEPS = 2e-3, 200
_MOST_VALIDATED = 256
_NEIGHBOURS_WORTH = 300  # true labels
# Otsu masks hold only a window's brightest pixels. Without these log-odds, most stained cells have a median of 0.
_OTSU_LEAN = 5.0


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

    def measure() -> Quality:
        tested = [lesson.examples[row] for row in split.test]
        return assess(_probabilities(forward, tested), tested, lesson.positive[split.test])

    before, neighbours, untrained = None, None, network.get_weights()
    if lesson.cell_area:
        load_weights(network, built_in)
        before = measure()
        neighbours = Neighbours(lesson.examples, lesson.positive, _probabilities(forward, lesson.examples))
    if scratch:
        network.set_weights(untrained)
    examples = neighbours.labelled(split.training) if neighbours else lesson.examples
    loss = _masked_loss(len(examples)) if neighbours else _pixel_loss
    validated = [examples[row] for row in split.validation[:: 1 + len(split.validation) // _MOST_VALIDATED]]
    targets = np.array([(example.target, example.cells) for example in validated], np.float32)

    def validate() -> float:
        return float(loss(targets, _logits(forward, validated)))

    batches = _batches(examples, split.training, lesson.ranges if scratch else None, rng)
    if scratch or neighbours is None:
        steps = steps or SCRATCH_STEPS
        history = fit(network, batches, loss, steps=steps, rate=SCRATCH_RATE, anneal=False, validate=validate)
        held_out = measure()
        if neighbours is None:
            network.get_layer("logits").bias.assign_add([_OTSU_LEAN] * 4)
        return Learnt(cell_graph(network), dump_weights(network), history, held_out, before)

    steps = steps or TUNING_STEPS
    history = fit(network, batches, loss, steps=steps, rate=TUNING_RATE, orthogonal=True, validate=validate, checks=10)
    held_out, everything = measure(), np.arange(len(examples))
    # A few dozen labels are too precious to leave two in five unused.
    batches = _batches(neighbours.labelled(everything), everything, None, rng)
    fit(network, batches, loss, steps=max(steps * 2 // 3, 2), rate=TUNING_RATE, orthogonal=True)
    return Learnt(cell_graph(network), dump_weights(network), history, held_out, before)


def _masked_loss(labels: int) -> Loss:
    """The more true labels there are, the less the neighbours' provisional ones count."""
    trust = labels / (labels + _NEIGHBOURS_WORTH)

    def loss(targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        labelled = targets * tf.cast(tf.equal(targets[:, 1:], 1), tf.float32)
        return trust * cell_loss(labelled, logits) + (1 - trust) * cell_loss(targets, logits)

    return loss


def _pixel_loss(targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    pixels = tf.nn.depth_to_space(logits, 2)[..., 0]
    return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(targets[:, 0], pixels))


def _batches(
    examples: Sequence[Example], rows: np.ndarray, ranges: np.ndarray | None, rng: np.random.Generator
) -> Iterator[Batch]:
    """With `ranges`, intensities are rescaled as CSPOT does; the built-in network would unlearn their meaning."""
    size = max(len(examples[0].mask) - STRIDE, 2 * STRIDE)
    while True:
        varied = [
            jittered(examples[row], rng) if ranges is None else rescaled(examples[row], ranges[row], rng)
            for row in rng.choice(rows, min(len(rows), 8 * BATCH), replace=False)
        ]
        batches = crop_batches(rng, varied, size=size, batch=BATCH)
        for _ in range(max(len(varied) // BATCH, 1)):
            yield next(batches)


def _probabilities(forward: Forward, examples: Sequence[Example]) -> np.ndarray:
    return tf.sigmoid(tf.nn.depth_to_space(_logits(forward, examples), 2)[..., 0]).numpy()


def _logits(forward: Forward, examples: Sequence[Example]) -> tf.Tensor:
    starts = range(0, len(examples), 2 * BATCH)
    return tf.concat([forward(network_inputs(examples[start : start + 2 * BATCH])) for start in starts], 0)
