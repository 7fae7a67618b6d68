"""Inference in ONNX Runtime."""

import numpy as np
import onnxruntime

from stainwise.windows import Window


class Session:
    """An ONNX graph. Each call uses one core: run tiles from several threads."""

    def __init__(self, graph: bytes) -> None:
        onnxruntime.disable_telemetry_events()  # in case the caller imported it before us
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        providers: list[str | tuple[str, dict[str, str]]] = ["CPUExecutionProvider"]
        if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
            providers.insert(0, ("CUDAExecutionProvider", {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}))
        self._session = onnxruntime.InferenceSession(graph, options, providers=providers)
        self._inputs = [node.name for node in self._session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        """The graph's output for one image; neither has a batch axis."""
        feed = {name: planes[np.newaxis] for name, planes in zip(self._inputs, inputs, strict=True)}
        return self._session.run(None, feed)[0][0]


def input_window(tile: Window, *, halo: int, stride: int) -> Window:
    """What a network must see for its output on `tile` to be that of the whole image.

    `halo` is how far the network looks and `stride` its coarsest step; the edges fall on that step's grid.
    """
    return tile.aligned(stride).grown(halo).aligned(stride)
