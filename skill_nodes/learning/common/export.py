"""Turns a trained network into an ONNX file, and proves that the file acts as the network does."""

import io
import warnings
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from skill_nodes.errors import FaultError, InputError
from skill_nodes.files import replacing, require_writable_folder
from skill_nodes.learning.vision.frozen import ROWS, FrozenEncoder
from skill_nodes.options.meaning import Term
from skill_nodes.options.model_inputs import ModelInputs
from skill_nodes.options.spec import SkillSpec
from skill_nodes.policies import onnx_file
from skill_nodes.policies.classifier import LOGIT, ClassifierFile, ClassifierInfo
from skill_nodes.policies.onnx_file import ModelInfo, OnnxOption

PARITY_SAMPLES = 1000
"""How many observations a network's file is checked on."""
_OPSET = 18
_PARITY_TOLERANCE = 1e-4


class SamplingNetwork(nn.Module):
    """One that takes noise after the observations: a row for each, or one for all.

    Attributes:
        replan_after: How many actions of a chunk are to be played. None for all.
    """

    noise_size: int
    replan_after: int | None = None


def require_writable(path: Path) -> None:
    """Stop before training, not after it, if the model could not be saved at `path`."""
    if path.is_dir() or path.suffix.lower() != ".onnx":
        raise InputError(f"{path} cannot be the model; name a file that ends in .onnx")
    require_writable_folder(path.parent)


def export_skill(
    network: nn.Module,
    spec: SkillSpec,
    path: Path,
    samples: Tensor | Mapping[str, Tensor],
    provenance: Mapping[str, Any],
    encoder: FrozenEncoder | None = None,
) -> float:
    """Write `network` to `path`. A file already there is replaced only by a checked one.

    Args:
        network: Maps raw observations to actions and termination, as `onnx_file` describes.
            It takes any images as keywords.
        samples: Joined observations, or all inputs by name, on which the file must match it.
        encoder: Comes first in the file. `network` then takes its rows, and no images.

    Returns:
        The largest difference between the outputs of the file and of the network.
    """
    network.eval()
    noise_size, replan_after = 0, None
    if isinstance(network, SamplingNetwork):
        noise_size, replan_after = network.noise_size, network.replan_after
    given = _inputs(spec, samples)
    inputs = given | ({onnx_file.NOISE: torch.zeros(1, noise_size)} if noise_size else {})
    if encoder:
        arrays = {name: rows.numpy() for name, rows in given.items()}
        inputs = {ROWS: torch.from_numpy(encoder.rows(arrays))}
    elif spec.arrays:
        network = _InputsInOrder(network, list(inputs)).eval()
    with torch.no_grad():
        expected = [output.numpy() for output in network(*inputs.values())]
    info = ModelInfo(
        onnx_file.FORMAT_VERSION,
        spec,
        expected[0].shape[1],
        _dated(provenance),
        replan_after=replan_after,
        noise_size=noise_size,
    )
    names = *onnx_file.OUTPUTS, onnx_file.FEATURES if spec.arrays else onnx_file.PROXIMITY
    model = _trace(network, inputs, dict(zip(names, expected, strict=False)))
    if encoder:
        model = encoder.followed_by(model)
    return _write(path, onnx_file.serialize(model, info), OnnxOption, given, expected)


def export_classifier(
    network: nn.Module,
    spec: SkillSpec,
    path: Path,
    samples: Tensor | Mapping[str, Tensor],
    provenance: Mapping[str, Any],
    image_steps: tuple[Term, ...],
    threshold: float,
) -> float:
    """As `export_skill`, for a network that gives logits of success."""
    given = _inputs(spec, samples)
    network = _InputsInOrder(network, list(given)).eval()
    with torch.no_grad():
        logits = network(*given.values()).numpy()
    header = onnx_file.FORMAT_VERSION, onnx_file.CLASSIFIER
    info = ClassifierInfo(*header, spec, image_steps, threshold, _dated(provenance))
    content = onnx_file.serialize(_trace(network, given, {LOGIT: logits}), info)
    return _write(path, content, ClassifierFile, given, [logits])


def _inputs(spec: SkillSpec, samples: Tensor | Mapping[str, Tensor]) -> dict[str, Tensor]:
    named = samples if isinstance(samples, Mapping) else {onnx_file.INPUT: samples}
    return {name: named[name] for name in ModelInputs(spec).types}


def _dated(provenance: Mapping[str, Any]) -> dict[str, Any]:
    return {
        **provenance,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "skill_nodes": version("skill-nodes"),
        "torch": str(torch.__version__),
    }


def _write(
    path: Path,
    content: bytes,
    kind: type[OnnxOption | ClassifierFile],
    given: Mapping[str, Tensor],
    expected: Sequence[Any],
) -> float:
    with replacing(path) as draft:
        draft.write_bytes(content)
        outputs = kind(draft).run({name: rows.numpy() for name, rows in given.items()})
        pairs = list(zip(outputs, expected, strict=False))
        if not all(np.allclose(*pair, _PARITY_TOLERANCE, _PARITY_TOLERANCE) for pair in pairs):
            raise FaultError("the exported model does not act as the trained one; nothing is saved")
    return max(float(np.abs(exported - trained).max()) for exported, trained in pairs)


def trace_encoder(network: Any, images: Mapping[str, Tensor]) -> bytes:
    """The graph of the method `see` of `network`, which turns such `images` into features."""
    seeing = _Seeing(network, list(images)).eval()
    with torch.no_grad():
        features = seeing(*images.values())
    return bytes(_trace(seeing, images, {onnx_file.FEATURES: features}).SerializeToString())


class _InputsInOrder(nn.Module):
    """The exporter passes no keywords."""

    def __init__(self, network: Any, names: Sequence[str]) -> None:
        super().__init__()
        self.network, self._names = network, names

    def forward(self, *inputs: Tensor) -> Any:
        images = dict(zip(self._names, inputs, strict=True))
        vectors = images.pop(onnx_file.INPUT, torch.empty(1, 0))
        noise = [images.pop(onnx_file.NOISE)] if onnx_file.NOISE in images else []
        return self.network(vectors, *noise, **images)


class _Seeing(_InputsInOrder):
    def forward(self, *inputs: Tensor) -> Any:
        return self.network.see(dict(zip(self._names, inputs, strict=True)))


def _trace(
    network: nn.Module, inputs: Mapping[str, Tensor], outputs: Mapping[str, Any]
) -> onnx.ModelProto:
    input_names, output_names = list(inputs), list(outputs)
    # The exporter has no uint16. The graph only rearranges such an input until it makes it float.
    widened = [name for name, rows in inputs.items() if rows.dtype == torch.uint16]
    examples = [rows[:1].int() if name in widened else rows[:1] for name, rows in inputs.items()]
    file: Any = io.BytesIO()
    # The TorchScript exporter warns that it is the older one. It takes 0.1 s where the newer takes
    # 3 s, and the caller's check shows if its trace took the batch's size for a constant.
    with warnings.catch_warnings(action="ignore"), network.register_state_dict_post_hook(_tensors):
        torch.onnx.export(
            network,
            tuple(torch.cat((row, row)) for row in examples),
            file,
            input_names=input_names,
            output_names=output_names,
            dynamic_axes={
                name: {0: "draws" if name == onnx_file.NOISE else "batch"}
                for name in input_names + output_names
            },
            opset_version=_OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    # The trace does not know every size that is fixed.
    for value, output in zip(model.graph.output, outputs.values(), strict=True):
        dimensions = value.type.tensor_type.shape.dim[1:]
        for dimension, size in zip(dimensions, output.shape[1:], strict=True):
            dimension.dim_value = size
    for value in model.graph.input:
        if value.name in widened:
            value.type.tensor_type.elem_type = onnx.TensorProto.UINT16
    if (noise := inputs.get(onnx_file.NOISE)) is not None:  # With this, it may be left out.
        model.graph.initializer.append(onnx.numpy_helper.from_array(noise.numpy(), onnx_file.NOISE))
    return model


def _tensors(module: nn.Module, state: dict[str, Any], *_: Any) -> None:
    """Leave only those in `state`: the exporter cannot take a module's extra state."""
    for name in [name for name, value in state.items() if not isinstance(value, Tensor)]:
        del state[name]
