"""An ONNX graph in 8-bit integers, which runs faster. Only training imports this."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx.helper import make_node
from onnxruntime import quantization

from stainwise.network.graph_edits import TO_CHANNELS_FIRST, TO_CHANNELS_LAST, constant, maker, replace


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, feeds: Iterable[dict[str, np.ndarray]]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def quantise(graph: bytes, examples: Iterable[Sequence[np.ndarray]], unit: float, zero: int) -> bytes:
    """For a graph with channels last, whose first input is `unit * (byte - zero)` for some bytes.

    `examples` are typical inputs, with a batch of one; they set each layer's range.
    """
    model = onnx.load_from_string(graph)
    _widen_last_layer(model.graph)
    names = [node.name for node in model.graph.input]
    as_given = [{"scale": np.array(unit, np.float32), "zero_point": np.array(zero, np.uint8)}]
    with tempfile.TemporaryDirectory() as folder:
        exact, small = Path(folder, "exact.onnx"), Path(folder, "small.onnx")
        onnx.save(model, exact)
        quantization.quantize_static(
            exact,
            small,
            _Examples(dict(zip(names, inputs, strict=True)) for inputs in examples),
            per_channel=True,
            reduce_range=True,  # 7-bit weights cannot overflow on processors without VNNI
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options={"ForceQuantizeNoInputCheck": True, "TensorQuantOverrides": {names[0]: as_given}},
        )
        model = onnx.load(small)
    _enlarge_by_tiling(model.graph)
    return model.SerializeToString()


def _widen_last_layer(graph: onnx.GraphProto, positions: int = 4) -> None:
    """The last 1 x 1 convolution takes several positions at once: with under 16 outputs, it is three times slower."""
    last = maker(graph, graph.output[0].name)
    layer = maker(graph, last.input[0])
    stored = {tensor.name: tensor for tensor in graph.initializer}
    kernel, bias = (onnx.numpy_helper.to_array(stored[name]) for name in layer.input[1:])
    outputs, inputs = kernel.shape[:2]
    wide = np.kron(np.eye(positions, dtype=np.float32), kernel[..., 0, 0])[..., np.newaxis, np.newaxis]
    weights = [constant(graph, wide), constant(graph, np.tile(bias, positions))]
    nodes = [
        make_node("Transpose", layer.input[:1], ["narrow"], perm=TO_CHANNELS_LAST),
        make_node("Reshape", ["narrow", constant(graph, [0, 0, -1, positions * inputs])], ["wide"]),
        make_node("Transpose", ["wide"], ["wide/in"], perm=TO_CHANNELS_FIRST),
        make_node("Conv", ["wide/in", *weights], ["wide/out"], "wide/conv"),
        make_node("Transpose", ["wide/out"], ["wide/logits"], perm=TO_CHANNELS_LAST),
        make_node("Reshape", ["wide/logits", constant(graph, [0, 0, -1, outputs])], last.output),
    ]
    replace(graph, last, nodes)


def _enlarge_by_tiling(graph: onnx.GraphProto) -> None:
    """Resize copies integers one at a time. With channels last, Tile copies whole pixels and rows."""
    for name in [node.output[0] for node in graph.node if node.op_type == "Resize"]:
        resize = maker(graph, name)
        after = next(node for node in graph.node if name in node.input)
        small = maker(graph, resize.input[0]).input[0]  # Resize stands between two conversions that cancel out
        last, size, twice, tiled, large = (f"{name}/{step}" for step in ("last", "size", "twice", "tiled", "large"))
        nodes = [
            make_node("Transpose", [small], [last], perm=TO_CHANNELS_LAST),
            make_node("Shape", [last], [size]),
            make_node("Mul", [size, constant(graph, [1, 2, 2, 1])], [twice]),
            make_node("Tile", [last, constant(graph, [1, 1, 2, 2])], [tiled]),
            make_node("Reshape", [tiled, twice], [large]),
            make_node("Transpose", [large], after.output, perm=TO_CHANNELS_FIRST),
        ]
        replace(graph, after, nodes)
