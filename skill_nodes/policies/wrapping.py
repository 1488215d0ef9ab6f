"""Puts the inputs, the outputs and the spec of a skill around an ONNX policy from elsewhere."""

import math
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.compose

from skill_nodes.errors import InputError, require_choice
from skill_nodes.files import replacing, set_training_aside
from skill_nodes.options.chunks import MAX_HORIZON
from skill_nodes.options.model_inputs import ModelInputs
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.spec import SkillSpec
from skill_nodes.policies import onnx_file
from skill_nodes.policies.exported_policy import (
    RECURRENT_LAYERS,
    inputs_of,
    load_policy,
    require_stateless,
    shape_of,
)
from skill_nodes.policies.onnx_file import INPUT, OUTPUTS, ModelInfo, OnnxOption, open_session

_INNER = "policy/"
"""Before each of the policy's own names, so that none clashes with ours."""
_FLOAT = onnx.TensorProto.FLOAT
_PROBES = 3


def wrap_policy(
    policy: Path,
    spec: SkillSpec,
    out: Path,
    *,
    actions: str | None = None,
    termination: str | None = None,
    normalized: bool = False,
) -> ModelInfo:
    """Write the skill `out`, which acts as `policy` does.

    The policy takes the joined observations as one input, or has inputs named as they are.
    An array that is no vector, such as an image, needs an input of its own shape.

    Args:
        actions: The output with an action, a chunk of them, or a score for each discrete choice.
        termination: An output with the probability of stopping. Without one it is always zero.
        normalized: The actions run from -1 to 1, not between the bounds of `spec`.
    """
    if out.suffix.lower() != ".onnx" or out.resolve() == policy.resolve():
        raise InputError(f"{out} cannot be the model; name another file that ends in .onnx")
    model, digest = load_policy(policy)
    require_stateless(model.graph, spec, policy)
    graph = _Graph(model, policy)
    graph.feed(spec)
    horizon = graph.give_actions(actions or graph.outputs[0], spec, normalized)
    graph.give_termination(termination, horizon)

    provenance = {
        "algo": "wrapped",
        "source": policy.name,
        "source_sha256": digest,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "skill_nodes": version("skill-nodes"),
    }
    info = ModelInfo(onnx_file.FORMAT_VERSION, spec, horizon, provenance)
    content = graph.sealed(info)
    onnx_file.require_fit_graph(policy, content)
    with replacing(out) as draft:
        draft.write_bytes(content)
        OnnxOption(draft)
        set_training_aside(out)
    return info


class _Graph:
    """The policy's graph while nodes are added around it.

    An exporter fixes the batch at the size of its example unless it is told otherwise. The skill
    then takes one observation at a time, and fills the policy's batch with it.
    """

    def __init__(self, model: onnx.ModelProto, path: Path) -> None:
        self._path = path
        batches = [size for value in inputs_of(model.graph) for size in shape_of(value)[:1]]
        self._fixed_batch = max(batches, default=0)
        self._batch: int | str = 1 if self._fixed_batch else "batch"
        self.outputs = [output.name for output in model.graph.output]
        self._model = onnx.compose.add_prefix(model, _INNER)
        self._graph = graph = self._model.graph
        # What an exporter noted of shapes may hold for its example batch alone.
        del graph.value_info[:]
        for output in graph.output:
            output.type.tensor_type.ClearField("shape")

    def feed(self, spec: SkillSpec) -> None:
        """Replace the policy's inputs by those of a skill, and see what it then puts out."""
        graph, types = self._graph, ModelInputs(spec).types
        inputs = {value.name.removeprefix(_INNER): value for value in inputs_of(graph)}
        if len(inputs) == 1 and list(spec.types) == list(spec.arrays) and len(types) == 1:
            inputs = dict(zip(types, inputs.values(), strict=True))  # Its name does not matter.
        if unused := spec.arrays.keys() - inputs.keys():
            raise InputError(
                f"{self._path} has no input named {min(unused)!r}, which skill {spec.skill!r} sees "
                f"as {spec.arrays[min(unused)]}; its inputs are {', '.join(inputs)}"
            )
        own = list(graph.node)
        del graph.node[:]
        several = len(inputs) - len(spec.arrays) > 1
        for name, value in inputs.items():
            if name in spec.arrays:
                given = self._array(name, value, spec.arrays[name])
            else:
                given = self._columns(name, value, spec, several)
            self._add("Cast", given, to=value.type.tensor_type.elem_type, output=value.name)
        graph.node.extend(own)
        del graph.input[:]
        for name, kind in types.items():
            element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(kind.dtype))
            shape = self._batch, *kind.shape
            graph.input.append(onnx.helper.make_tensor_value_info(name, element, shape))
        self._probe(spec)

    def _columns(
        self, name: str, value: onnx.ValueInfoProto, spec: SkillSpec, several: bool
    ) -> str:
        """The part of the joined vectors that the policy's input `value` takes."""
        sizes, shape = spec.vectors, shape_of(value)[1:]
        columns = range(spec.observation_size)
        if several or not sizes or (name in sizes and math.prod(shape) == sizes[name]):
            require_choice(f"observation for the input of {self._path.name}:", name, spec.types)
            end = dict(zip(sizes, accumulate(sizes.values()), strict=True))[name]
            columns = range(end - sizes[name], end)
        if not shape or math.prod(shape) not in (0, len(columns)):
            raise InputError(
                f"the input {name!r} of {self._path} must be a batch of {len(columns)} values, "
                f"not of {shape or 'single ones'}; skill {spec.skill!r} sees {spec.observations}"
            )
        picked = self._add(
            "Gather", self._rows(INPUT, self._fixed_batch), np.array(columns), axis=1
        )
        return self._add("Reshape", picked, np.array([0, *(size or -1 for size in shape)]))

    def _array(self, name: str, value: onnx.ValueInfoProto, kind: ObservationSpec) -> str:
        """The skill's input `name`. A reshaped image would be a scrambled one, so it must fit."""
        shape = shape_of(value)[1:]
        fits = (size in (0, own) for size, own in zip(shape, kind.shape, strict=False))
        if len(shape) != len(kind.shape) or not all(fits):
            raise InputError(
                f"{self._path} takes {name!r} with shape {shape}, but it is {kind}; "
                "transpose or resize it inside the network"
            )
        taken = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        if not np.can_cast(kind.dtype, taken, "same_kind" if taken.kind == "f" else "safe"):
            raise InputError(f"{self._path} takes {name!r} as {taken}, which cannot hold {kind}")
        return self._rows(name, self._fixed_batch)

    def give_actions(self, name: str, spec: SkillSpec, normalized: bool) -> int:
        """Returns the horizon."""
        action, size = spec.action, len(spec.action.names)
        low, high = np.array([action.low, action.high], np.float32)
        values, shape = self._take(name)
        if action.discrete and size == 1 and shape == (high[0] - low[0] + 1,):
            choice = self._add("Cast", self._add("ArgMax", values, axis=1), to=_FLOAT)
            values, shape = self._add("Add", choice, low), (1,)
        *chunk, width = shape or (1,)
        if width != size or len(chunk) > 1 or not 1 <= (horizon := math.prod(chunk)) <= MAX_HORIZON:
            raise InputError(
                f"the output {name!r} of {self._path} has shape {['batch', *shape]}, but skill "
                f"{spec.skill!r} has {size} actions: {action}; outputs: {', '.join(self.outputs)}"
            )
        values = self._add("Reshape", values, np.array([0, horizon, size]))
        if normalized:
            values = self._add("Add", self._add("Mul", values, (high - low) / 2), (high + low) / 2)
        self._add("Identity", values, output=OUTPUTS[0])
        return int(horizon)

    def give_termination(self, name: str | None, horizon: int) -> None:
        zeros = np.zeros(horizon, np.float32)
        if name is None:
            values = self._add("Gather", OUTPUTS[0], np.array(0), axis=2)
            self._add("Mul", values, zeros, output=OUTPUTS[1])
            return
        values, shape = self._take(name)
        sample = self._samples[name]
        if math.prod(shape) not in (1, horizon) or sample.min() < 0 or sample.max() > 1:
            raise InputError(
                f"the output {name!r} of {self._path} is no probability of stopping: that is one "
                "value from 0 to 1, or one for each action of a chunk"
            )
        values = self._add("Reshape", values, np.array([0, -1]))
        self._add("Add", values, zeros, output=OUTPUTS[1])

    def sealed(self, info: ModelInfo) -> bytes:
        steps = self._batch, info.horizon
        shapes = (*steps, len(info.spec.action.names)), steps
        del self._graph.output[:]
        self._graph.output.extend(_described(n, *s) for n, s in zip(OUTPUTS, shapes, strict=True))
        del self._model.metadata_props[:]
        return onnx_file.serialize(self._model, info)

    def _take(self, name: str) -> tuple[str, tuple[int, ...]]:
        """One of the policy's outputs as float32, and its shape for one observation."""
        require_choice("output", name, self.outputs)
        sample = self._samples[name]
        if np.shape(sample)[:1] != (self._fixed_batch or _PROBES,) or not np.isfinite(sample).all():
            raise InputError(f"the output {name!r} of {self._path} is not finite, or has no batch")
        values = self._add("Cast", _INNER + name, to=_FLOAT)
        return self._rows(values, 1), sample.shape[1:]

    def _rows(self, values: str, count: int) -> str:
        """`count` times the first row of `values`, if the policy needs a batch of several."""
        if self._fixed_batch < 2:
            return values
        return self._add("Gather", values, np.zeros(count, np.int64), axis=0)

    def _probe(self, spec: SkillSpec) -> None:
        """Note what each output gives for some observations."""
        layers = [node for node in self._graph.node if node.op_type in RECURRENT_LAYERS]
        sequences = [node.input[0] for node in layers]
        self._graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, sequences))
        rows = 1 if self._fixed_batch else _PROBES
        rng, batch = np.random.default_rng(0), {}
        for name, kind in ModelInputs(spec).types.items():
            low, high = (-0.1, 0.1) if kind.dtype == "float32" else (0, 256)
            batch[name] = rng.uniform(low, high, (rows, *kind.shape)).astype(kind.dtype)
        try:
            session = open_session(self._model.SerializeToString())
            samples = session.run(None, batch)
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InputError(
                f"{self._path} does not run on {rows} observations of skill {spec.skill!r}. "
                f"onnxruntime says: {' '.join(str(error).split())}"
            ) from error
        self._samples = dict(zip(self.outputs, samples, strict=False))
        for node, sequence in zip(layers, samples[len(self.outputs) :], strict=True):
            # Over a window of observations it needs no memory. Over one, it would forget all.
            batch_first = any(each.name == "layout" and each.i for each in node.attribute)
            steps, width = sequence.shape[int(batch_first)], sequence.shape[int(not batch_first)]
            if steps == 1 or width < (self._fixed_batch or rows):
                raise onnx_file.recurrent(self._path, f"its {node.op_type} sees one step")

    def _add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Append a node, whose `inputs` are names or constants, and return its output's name."""
        graph, names = self._graph, []
        for value in inputs:
            if not isinstance(value, str):
                name = f"constant_{len(graph.initializer)}"
                graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
                value = name
            names.append(value)
        output = output or f"{operator}_{len(graph.node)}"
        graph.node.append(onnx.helper.make_node(operator, names, [output], **attributes))
        return output


def _described(name: str, *shape: int | str) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, _FLOAT, shape)
