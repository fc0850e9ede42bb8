"""Writes an ONNX graph, a node at a time."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper

CONTRIB = "com.microsoft"  # ONNX Runtime's own operators, which have the 8-bit forms that ONNX lacks.
OPERATOR_SETS = {"": 17, CONTRIB: 1}
IR_VERSION = 8  # Of the same release as those operators. The onnx package's default is too new for most runtimes.


class Graph:
    """Its one input is named "input"."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Returns the name of the node's output. An input is such a name, or a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], name=output, **attributes))
        return output

    def serialised(self, output: str, input_type: int = TensorProto.UINT8, input_axes: int = 4) -> bytes:
        inputs = [helper.make_tensor_value_info("input", input_type, [None] * input_axes)]
        graph = helper.make_graph(self._nodes, "graph", inputs, [ValueInfoProto(name=output)], self._constants)
        operator_sets = [helper.make_opsetid(domain, version) for domain, version in OPERATOR_SETS.items()]
        return helper.make_model(graph, opset_imports=operator_sets, ir_version=IR_VERSION).SerializeToString()

    def _constant(self, value: ArrayLike) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
