"""Finds what in an ONNX graph cannot be part of a skill.

A robot has onnxruntime, which does not show a graph, and not `onnx`. So this reads the few
protobuf fields that it needs itself. Their numbers are those of onnx.proto.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

_DRAWS = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
    "Sampling",
}
_DROPOUT_RATIO = {"Dropout": 1, "BitmaskDropout": 1, "BiasDropout": 3, "BitmaskBiasDropout": 3}
"""Which input it is. The next one switches training on."""
_EVALUATE = "call `.eval()` on the network, and export it again"


class _Message:
    """The fields of one protobuf message by number: integers, or bytes that are not parsed yet."""

    def __init__(self, data: bytes | memoryview) -> None:
        self.fields: dict[int, list[Any]] = defaultdict(list)
        self._data, self._position = memoryview(data), 0
        while self._position < len(data):
            number, wire_type = divmod(self._varint(), 8)
            if wire_type == 0:
                self.fields[number].append(self._varint())
            else:
                size = self._varint() if wire_type == 2 else {1: 8, 5: 4}[wire_type]
                self.fields[number].append(self._data[self._position : self._position + size])
                self._position += size

    def parts(self, *numbers: int) -> list["_Message"]:
        return [_Message(value) for number in numbers for value in self.fields[number]]

    def texts(self, number: int) -> list[str]:
        return [str(value, "utf-8", "replace") for value in self.fields[number]]

    def text(self, number: int) -> str:
        return "".join(self.texts(number)[-1:])

    def _varint(self) -> int:
        value = shift = 0
        while True:
            byte = self._data[self._position]
            value, shift, self._position = (
                value | (byte & 127) << shift,
                shift + 7,
                self._position + 1,
            )
            if byte < 128:
                return value


class _Node:
    def __init__(self, node: _Message) -> None:
        self.inputs, self.outputs = node.texts(1), node.texts(2)
        self.operator, self.domain = node.text(4), node.text(7)
        self.attributes = {attribute.text(1): attribute for attribute in node.parts(5)}
        self.bodies = [
            _Body.of_graph(graph)
            for each in self.attributes.values()
            for graph in each.parts(6, 11)
        ]


class _Body:
    """A graph or a function, without the nodes on which none of its outputs depends.

    Attributes:
        needs: The names that it reads, its own and those of the graphs around it.
    """

    def __init__(self, nodes: list[_Message], outputs: list[str], weights: list[_Message]) -> None:
        self.nodes: list[_Node] = []
        self.needs = set(outputs)
        self.constants = {tensor.text(8): tensor for tensor in weights}
        for node in map(_Node, reversed(nodes)):
            if self.needs.intersection(filter(None, node.outputs)):
                self.nodes.append(node)
                self.needs.update(node.inputs, *(body.needs for body in node.bodies))
            if node.operator == "Constant" and "value" in node.attributes:
                self.constants.update(
                    zip(node.outputs, node.attributes["value"].parts(5), strict=False)
                )

    @classmethod
    def of_graph(cls, graph: _Message) -> "_Body":
        return cls(graph.parts(1), [value.text(1) for value in graph.parts(12)], graph.parts(5))


def find_flaw(content: bytes) -> str | None:
    """Why the model `content`, which onnxruntime has opened, is unfit, and the cure.

    The text follows the name of the file.
    """
    model = _Message(content)
    functions = {
        (each.text(10), each.text(1)): _Body(each.parts(7), each.texts(5), [])
        for each in model.parts(25)
    }

    def flaws(body: _Body, outer: Mapping[str, _Message]) -> Iterator[str | None]:
        constants = {**outer, **body.constants}
        if any(1 in tensor.fields[14] for tensor in body.constants.values()):
            yield "keeps weights in another file; make one file of it with `skill-nodes wrap`"
        for node in body.nodes:
            yield _flaw_of(node, constants)
            for inner in node.bodies:
                yield from flaws(inner, constants)
            if function := functions.pop((node.domain, node.operator), None):
                yield from flaws(function, {})

    found = (flaw for graph in model.parts(7) for flaw in flaws(_Body.of_graph(graph), {}))
    return next(filter(None, found), None)


def _flaw_of(node: _Node, constants: Mapping[str, _Message]) -> str | None:
    drawing = "draws random numbers ({}), so one seed would not give one episode; {}"
    if node.operator in _DRAWS:
        cure = "export the policy's deterministic action, such as its mean, without sampling"
        return drawing.format(node.operator, cure)
    if node.operator in _DROPOUT_RATIO:
        switches = node.inputs[_DROPOUT_RATIO[node.operator] :]
        training = len(switches) == 2 and switches[1]
        if training and not any(_is_zero(constants.get(name)) for name in switches):
            return drawing.format("Dropout in training mode", _EVALUATE)
    mode = node.attributes.get("training_mode")
    if node.operator == "BatchNormalization" and mode and any(mode.fields[3]):
        return f"normalises by each batch (BatchNormalization in training mode); {_EVALUATE}"
    return None


def _is_zero(tensor: _Message | None) -> bool:
    """Its values lie in `float_data`, `int32_data`, `raw_data` or `double_data`."""
    values = (
        [value for number in (4, 5, 9, 10) for value in tensor.fields[number]] if tensor else []
    )
    return bool(values) and not any(v if isinstance(v, int) else any(v) for v in values)
