"""From a Keras network to the parts of a model file, and back. Only training imports this."""

import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx.helper import make_node

from stainwise.network.graph_edits import TO_CHANNELS_FIRST, constant, maker, replace


def to_onnx(network: keras.Model, *, channels_first: bool = True) -> bytes:
    signature = [tf.TensorSpec((1, None, None, x.shape[-1]), tf.float32, name=x.name) for x in network.inputs]

    @tf.function(input_signature=signature, autograph=False)
    def forward(*inputs: tf.Tensor) -> tf.Tensor:
        output = network(list(inputs) if len(inputs) > 1 else inputs[0])
        return tf.transpose(output, TO_CHANNELS_FIRST) if channels_first else output

    turned = [f"{spec.name}:0" for spec in signature if channels_first]
    model, _ = tf2onnx.convert.from_function(forward, signature, opset=17, inputs_as_nchw=turned)
    _resize_by_scale(model.graph)
    return model.SerializeToString()


def _resize_by_scale(graph: onnx.GraphProto) -> None:
    """State each enlargement as a factor of two: ONNX Runtime then keeps its fast memory layout across it."""
    settings: dict[str, Any] = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    for name in [node.output[0] for node in graph.node if node.op_type == "Resize"]:
        old, twice = maker(graph, name), constant(graph, np.array([1, 1, 2, 2], np.float32))
        replace(graph, old, [make_node("Resize", [old.input[0], "", twice], [name], name, **settings)])


def taking_bytes(graph: bytes, unit: float, zero: int) -> bytes:
    """The same graph with bytes for its first input, each standing for `unit * (byte - zero)`."""
    model = onnx.load_from_string(graph)
    first = model.graph.input[0]
    scale = [constant(model.graph, np.float32(unit)), constant(model.graph, np.uint8(zero))]
    model.graph.node.insert(0, make_node("DequantizeLinear", ["bytes", *scale], [first.name]))
    first.name, first.type.tensor_type.elem_type = "bytes", onnx.TensorProto.UINT8
    return model.SerializeToString()


def dump_weights(network: keras.Model) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.weights.h5")
        network.save_weights(path)
        return path.read_bytes()


def load_weights(network: keras.Model, weights: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.weights.h5")
        path.write_bytes(weights)
        network.load_weights(path)
