"""Reads an ONNX policy that was exported elsewhere."""

import hashlib
import math
from pathlib import Path

import onnx
import onnx.inliner
import onnx.parser

from skill_nodes.errors import InputError
from skill_nodes.options.spec import SkillSpec
from skill_nodes.policies import onnx_file

RECURRENT_LAYERS = ("GRU", "LSTM", "RNN")


def load_policy(path: Path) -> tuple[onnx.ModelProto, str]:
    """The model with all its weights and no functions, and the SHA-256 of its files, joined."""
    content = onnx_file.read_bytes(path)
    digest = hashlib.sha256(content)
    try:
        model = onnx.load_from_string(content)
        _require_known_versions(model, path)
        for name in _data_files(model):
            digest.update(_read_data_file(path, name))
        onnx.load_external_data_for_model(model, str(path.parent))
        onnx.checker.check_model(model)
        if model.functions:
            model = onnx.inliner.inline_local_functions(model)
    except InputError:
        raise
    except Exception as error:  # Protobuf's and ONNX's errors share no narrower base.
        raise InputError(f"{path} is not a whole ONNX model: {str(error).strip()}") from error
    if any(entry.key == onnx_file.METADATA_KEY for entry in model.metadata_props):
        kind = onnx_file.ModelFile(path).kind
        raise InputError(f"{path} is a {kind} already; {onnx_file.how_to_use(kind)}")
    if not model.graph.output:
        raise InputError(f"{path} has no output")
    # Before version 4, every constant had to be an input too.
    model.ir_version = max(model.ir_version, 4)
    return model, digest.hexdigest()


def inputs_of(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    weights = {initializer.name for initializer in graph.initializer}
    return [value for value in graph.input if value.name not in weights]


def shape_of(value: onnx.ValueInfoProto) -> list[int]:
    """With 0 for a dimension that may have any size."""
    return [max(dimension.dim_value, 0) for dimension in value.type.tensor_type.shape.dim]


def require_stateless(graph: onnx.GraphProto, spec: SkillSpec, path: Path) -> None:
    """Stop if the policy has an input, beyond the observations, for state that it puts out."""
    inputs = [value for value in inputs_of(graph) if value.name not in spec.arrays]
    sizes = [math.prod(filter(None, shape_of(value)[1:])) for value in inputs]
    if len(inputs) < 2 or sum(sizes) == spec.observation_size:
        return
    extra = [value for value in inputs if value.name not in spec.observations]
    if len(extra) == len(inputs):  # Then one of them takes the joined observations.
        del extra[sizes.index(spec.observation_size) if spec.observation_size in sizes else 0]
    returned = [shape_of(value) for value in graph.output] if len(graph.output) > 1 else []
    recurrent = any(node.op_type in RECURRENT_LAYERS for node in graph.node)
    if state := [value.name for value in extra if recurrent or shape_of(value) in returned]:
        raise onnx_file.recurrent(path, f"the input {', '.join(map(repr, state))}")


def _require_known_versions(model: onnx.ModelProto, path: Path) -> None:
    if model.ir_version > onnx.IR_VERSION:
        raise onnx_file.too_new(path, "IR version", model.ir_version, onnx.IR_VERSION)
    # onnxruntime may lag behind onnx, and only says how far when it is asked to open a model.
    bare = onnx.parser.parse_graph("bare (float x) => (float x) {}")
    versions = {"ir_version": model.ir_version, "opset_imports": model.opset_import}
    try:
        onnx_file.open_session(onnx.helper.make_model(bare, **versions).SerializeToString())
    except Exception as error:  # Anything else that is amiss shows in the model itself.
        onnx_file.require_supported(path, error)


def _data_files(model: onnx.ModelProto) -> list[str]:
    entries = (entry for tensor in model.graph.initializer for entry in tensor.external_data)
    return list(dict.fromkeys(entry.value for entry in entries if entry.key == "location"))


def _read_data_file(path: Path, name: str) -> bytes:
    file = path.parent / name
    if not (file.is_file() and file.resolve().is_relative_to(path.parent.resolve())):
        raise InputError(f"{path} keeps its weights in {name!r}; copy that file beside it")
    return onnx_file.read_bytes(file)
