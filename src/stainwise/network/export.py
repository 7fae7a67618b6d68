"""From a Keras network to the parts of a model file, and back. Only training imports this."""

import tempfile
from pathlib import Path

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx


def to_onnx(network: keras.Model) -> bytes:
    """The network as an ONNX graph with channels first, which is what `Session` feeds."""
    signature = [tf.TensorSpec((1, None, None, x.shape[-1]), tf.float32, name=x.name) for x in network.inputs]

    @tf.function(input_signature=signature, autograph=False)
    def forward(*inputs: tf.Tensor) -> tf.Tensor:
        return tf.transpose(network(list(inputs) if len(inputs) > 1 else inputs[0]), (0, 3, 1, 2))

    graph, _ = tf2onnx.convert.from_function(
        forward, signature, opset=17, inputs_as_nchw=[f"{spec.name}:0" for spec in signature]
    )
    _resize_by_scale(graph.graph)
    return graph.SerializeToString()


def _resize_by_scale(graph: onnx.GraphProto) -> None:
    """State each enlargement as a factor of two: ONNX Runtime then keeps its fast memory layout across it."""
    resizes = [node for node in graph.node if node.op_type == "Resize"]
    if not resizes:
        return
    graph.initializer.append(onnx.numpy_helper.from_array(np.array([1, 1, 2, 2], np.float32), "twice"))
    for node in resizes:
        del node.input[1:], node.attribute[:]
        node.input.extend(["", "twice"])
        settings = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        node.attribute.extend(onnx.helper.make_attribute(*setting) for setting in settings.items())
    needed = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        if needed.intersection(graph.node[index].output):
            needed.update(graph.node[index].input)
        else:
            del graph.node[index]
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed:
            del graph.initializer[index]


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
