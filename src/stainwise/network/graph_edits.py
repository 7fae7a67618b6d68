"""Small changes to an ONNX graph. Only training imports this."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import onnx

TO_CHANNELS_FIRST, TO_CHANNELS_LAST = (0, 3, 1, 2), (0, 2, 3, 1)


def constant(graph: onnx.GraphProto, values: npt.ArrayLike) -> str:
    taken = {tensor.name for tensor in graph.initializer}.union(*(node.output for node in graph.node))
    name = next(name for number in range(len(taken) + 1) if (name := f"constant/{number}") not in taken)
    graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), name))
    return name


def maker(graph: onnx.GraphProto, tensor: str) -> onnx.NodeProto:
    return next(node for node in graph.node if tensor in node.output)


def replace(graph: onnx.GraphProto, old: onnx.NodeProto, new: Sequence[onnx.NodeProto]) -> None:
    """Puts `new` in the place of `old`, and drops whatever no output needs any more."""
    nodes = [kept for node in graph.node for kept in (new if node == old else [node])]
    needed, live = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            live.append(node)
    constants = [tensor for tensor in graph.initializer if tensor.name in needed]
    graph.CopyFrom(onnx.helper.make_graph(live[::-1], graph.name, graph.input, graph.output, constants))
