"""The Muon optimiser (Jordan et al., 2024) for convolutions. Only training imports this."""

from typing import Any

import keras
import tensorflow as tf

_MOMENTUM = 0.95
_DECAY = 0.02
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(keras.optimizers.Adam):
    """Hidden kernels move along their momentum with its singular values levelled; the rest follow Adam."""

    def update_step(self, gradient: tf.Tensor, variable: Any, learning_rate: tf.Tensor) -> None:
        if len(variable.shape) < 4 or "logits" in variable.name:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        self.assign(momentum, _MOMENTUM * momentum + gradient)
        step = tf.reshape(_MOMENTUM * momentum + gradient, (-1, variable.shape[-1]))
        step /= tf.norm(step) + 1e-9
        a, b, c = _NEWTON_SCHULZ
        for _ in range(5):
            gram = tf.matmul(step, step, transpose_a=True)
            step = a * step + step @ (b * gram + c * (gram @ gram))
        # Scaled to the size of Adam's steps, so that one rate serves both.
        step *= 0.2 * max(step.shape) ** 0.5
        self.assign_sub(variable, learning_rate * (tf.reshape(step, variable.shape) + _DECAY * variable))
