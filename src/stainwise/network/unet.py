"""The U-Net in Keras. Only training imports this."""

from collections.abc import Sequence

import keras
import tensorflow as tf
from keras import layers


class _Double(layers.Layer):
    """Nearest-neighbour enlargement. Keras's own exports as tiles and transposes that cost a third of inference."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.image.resize(x, 2 * tf.shape(x)[1:3], "nearest")


def build_unet(
    planes: int,
    outputs: int,
    filters: Sequence[int],
    *,
    stem: int = 1,
    packed: bool = False,
    top_kernel: int = 3,
    context: int = 0,
    dropout: float = 0.0,
    l2: float = 0.0,
) -> keras.Model:
    """A U-Net with one level per entry of `filters` and additive skips, for images of any size; it emits logits.

    The top level, and so the output, is `stem` times coarser than the input, and `top_kernel` is the size of its
    last convolution. A `packed` input holds squares of pixels, and is one larger each way than the top level. With
    `context`, a second input holds that many facts about the whole image, as one row of the second level.
    """
    penalty = keras.regularizers.L2(l2) if l2 else None

    def conv(x: keras.KerasTensor, width: int, size: int, stride: int = 1, pad: str = "same") -> keras.KerasTensor:
        return layers.Conv2D(width, size, stride, pad, kernel_initializer="he_normal", kernel_regularizer=penalty)(x)

    def relu(x: keras.KerasTensor) -> keras.KerasTensor:
        return layers.ReLU()(x)

    inputs = [keras.Input((None, None, planes), name="planes")]
    x = relu(conv(inputs[0], filters[0], 2, pad="valid") if packed else conv(inputs[0], filters[0], stem + 2, stem))
    skips = []
    for level, width in enumerate(filters[1:]):
        skips.append(x)
        x = conv(x, width, 2, 2)
        if context and level == 0:
            inputs.append(keras.Input((None, None, context), name="context"))
            x = x + conv(inputs[1], width, 1)
        x = relu(conv(relu(x), width, 3))
    if dropout:
        x = layers.SpatialDropout2D(dropout)(x)
    # Each level narrows to the width of the one above before it is enlarged, where that is cheapest.
    x = conv(x, filters[-2], 1)
    for level in reversed(range(len(skips))):
        x = relu(_Double()(x) + skips[level])
        x = conv(x, filters[level - 1], 3) if level else relu(conv(x, filters[0], top_kernel))
    logits = layers.Conv2D(outputs, 1, kernel_initializer="zeros", dtype="float32", name="logits")(x)
    return keras.Model(inputs if context else inputs[0], logits)
