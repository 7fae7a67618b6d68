"""The training loop. Only training imports this."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from stainwise.network.muon import Muon
from stainwise.parallel import thread_count
from stainwise.progress import track

Batch = tuple[Any, Any]  # the network's inputs, and whatever the loss compares its output with
Loss = Callable[[Any, tf.Tensor], tf.Tensor]


@dataclass
class History:
    """At each check: the step, the mean training loss since the last check, and the validation loss if any."""

    steps: list[int] = field(default_factory=list)
    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)


def start_tensorflow(seed: int, threads: int | None) -> None:
    """Seed and size TensorFlow; call it before building a network."""
    # The pools are fixed once TensorFlow has run anything, as in a second training in one notebook.
    if not tf.config.threading.get_intra_op_parallelism_threads():
        tf.config.threading.set_intra_op_parallelism_threads(thread_count(threads))
        tf.config.threading.set_inter_op_parallelism_threads(1)
    keras.utils.set_random_seed(seed)


def fit(
    network: keras.Model,
    batches: Iterator[Batch],
    loss: Loss,
    *,
    steps: int,
    rate: float,
    anneal: bool = True,
    orthogonal: bool = False,
    validate: Callable[[], float] | None = None,
    checks: int = 20,
) -> History:
    """Train with Adam, or if `orthogonal` with Muon, which needs far fewer steps.

    With `validate`, which returns a loss, the network ends with the weights that did best.
    """
    warm_up = max(1, steps // 30)
    schedule = keras.optimizers.schedules.CosineDecay(rate / 20, max(steps - warm_up, 1), 0.01, "rate", rate, warm_up)
    optimizer = (Muon if orthogonal else keras.optimizers.Adam)(schedule if anneal else rate, global_clipnorm=1.0)
    optimizer.build(network.trainable_variables)

    @tf.function(reduce_retracing=True, autograph=False)
    def step(inputs: Any, targets: Any) -> tf.Tensor:
        with tf.GradientTape() as tape:
            value = loss(targets, network(inputs, training=True)) + sum(network.losses)
        optimizer.apply(tape.gradient(value, network.trainable_variables), network.trainable_variables)
        return value

    history, recent, best = History(), [], None
    for done in track(range(1, steps + 1), "Training"):
        recent.append(float(step(*next(batches))))
        if done % max(1, steps // checks) and done != steps:
            continue
        history.steps.append(done)
        history.training.append(float(np.mean(recent)))
        recent = []
        if validate is not None:
            history.validation.append(validate())
            if history.validation[-1] <= min(history.validation):
                best = network.get_weights()
    if best is not None:
        network.set_weights(best)
    return history
