"""CSPOT's U-Net as an ONNX graph for images of any size, from the weights of a checkpoint."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from stainwise.io.cspot_model import CspotModel

_SLOPE = 0.2
_EPSILON = 1e-3


class CspotGraph:
    """Its output is the logit of the foreground. `halo` is how far it looks, and `stride` its coarsest step."""

    def __init__(self, model: CspotModel) -> None:
        self._weights, self._extras = model.weights, model.settings["nExtraConvs"]
        self._factor, levels = model.settings["downSampFact"], model.settings["nLayers"]
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self.stride = self._factor**levels
        self.halo, self._step = 0, 1

        centred = self._add("Sub", "pixels", np.float32(model.mean))
        skips = [self._add("Div", centred, np.float32(model.deviation))]
        for level in range(levels):
            skips.append(self._down(skips[-1], level))
        x = self._activate(self._conv(skips.pop(), *self._normalised(self._weights["lb/kernel1"], "conv")))
        for level in reversed(range(levels)):
            x = self._up(x, skips[level], level)
        # A softmax over two classes is the sigmoid of their difference.
        kernel, bias = self._normalised(self._weights["lt/kernel"], "batch_normalization")
        self._output = self._conv(x, np.diff(kernel), np.diff(bias))

    def serialize(self) -> bytes:
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1, None, None])]
            for name in ("pixels", self._output)
        ]
        graph = helper.make_graph(self._nodes, "cspot", ends[0], ends[1], self._constants)
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()

    def _down(self, x: str, level: int) -> str:
        main, shortcut = (
            self._weights[f"downsampling/ld{level}/kernelD{level}"],
            self._weights[f"ld{level}/shortcutWeights"],
        )
        norm = f"ld{level}/batch_normalization"
        if self._extras:
            deep = self._conv(x, main)
            for index in range(self._extras):
                kernel = self._weights[f"ld{level}/kernelExtra{index}"]
                last = index == self._extras - 1
                deep = self._conv(self._activate(deep), self._normalised(kernel, norm)[0] if last else kernel)
            x = self._add("Add", deep, self._conv(x, *self._normalised(shortcut, norm)))
        else:
            x = self._conv(x, *self._normalised(main + shortcut, norm))
        square = [self._factor] * 2
        self.halo += (self._factor - 1) * self._step
        self._step *= self._factor
        # The activation keeps order, so it can follow the pooling, where there is less to do.
        return self._activate(self._add("MaxPool", x, kernel_shape=square, strides=square))

    def _up(self, x: str, skip: str, level: int) -> str:
        kernel = self._weights[f"lu{level}/kernelU{level}"]
        self._step //= self._factor
        self.halo += len(kernel) * self._step
        # TensorFlow trims what overhangs, and more of it from the far edge.
        spare = len(kernel) - self._factor
        pads = [max(spare, 0) // 2] * 2 + [(max(spare, 0) + 1) // 2] * 2
        settings = {"strides": [self._factor] * 2, "pads": pads, "output_padding": [max(-spare, 0)] * 2}
        x = self._activate(self._add("ConvTranspose", x, kernel.transpose(3, 2, 0, 1), **settings))
        joined = self._add("Concat", skip, x, axis=1)
        kernel, bias = self._normalised(self._weights[f"lu{level}/kernel2"], f"lu{level}/conv2")
        x = self._activate(self._conv(joined, kernel, bias))
        for index in range(self._extras):
            x = self._activate(self._conv(x, self._weights[f"lu{level}/kernel2Extra{index}"]))
        return x

    def _normalised(self, kernel: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The kernel and bias that do the work of this kernel and the batch normalisation after it."""
        gamma, beta, mean, variance = (
            self._weights[f"{name}/{part}"] for part in ("gamma", "beta", "moving_mean", "moving_variance")
        )
        gain = gamma / np.sqrt(variance + _EPSILON)
        return kernel * gain, beta - mean * gain

    def _conv(self, x: str, kernel: np.ndarray, *bias: np.ndarray) -> str:
        self.halo += len(kernel) // 2 * self._step
        pads = [(len(kernel) - 1) // 2] * 2 + [len(kernel) // 2] * 2
        return self._add("Conv", x, kernel.transpose(3, 2, 0, 1), *bias, pads=pads)

    def _activate(self, x: str) -> str:
        return self._add("LeakyRelu", x, alpha=_SLOPE)

    def _add(self, operation: str, *inputs: str | np.ndarray | np.float32, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self._constants.append(numpy_helper.from_array(np.array(value, np.float32), f"c{len(self._constants)}"))
            names.append(value if isinstance(value, str) else self._constants[-1].name)
        self._nodes.append(helper.make_node(operation, names, [f"x{len(self._nodes)}"], **attributes))
        return self._nodes[-1].output[0]
