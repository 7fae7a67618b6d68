"""An ONNX graph in 8-bit integers, which runs faster. Only training imports this."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, feeds: Iterable[dict[str, np.ndarray]]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def quantise(graph: bytes, examples: Iterable[Sequence[np.ndarray]]) -> bytes:
    """`examples` are typical inputs, channels last and with a batch of one; they set each layer's range."""
    model = onnx.load_from_string(graph)
    names = [node.name for node in model.graph.input]
    feeds = (
        {name: np.ascontiguousarray(np.moveaxis(planes, -1, 1)) for name, planes in zip(names, inputs, strict=True)}
        for inputs in examples
    )
    with tempfile.TemporaryDirectory() as folder:
        exact, small = Path(folder, "exact.onnx"), Path(folder, "small.onnx")
        onnx.save(model, exact)
        quantization.quantize_static(
            exact,
            small,
            _Examples(feeds),
            nodes_to_exclude=_first_layer(model.graph),
            per_channel=True,
            reduce_range=True,  # 7-bit weights cannot overflow on processors without VNNI
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
        return small.read_bytes()


def _first_layer(graph: onnx.GraphProto) -> list[str]:
    """It stays in floats: on so few channels, the integer convolution is three times slower."""
    (convolution,) = (node for node in graph.node if graph.input[0].name in node.input)
    return [convolution.name, *(node.name for node in graph.node if convolution.output[0] in node.input)]
