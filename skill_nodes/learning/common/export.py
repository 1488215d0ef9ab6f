"""Turns a trained network into an ONNX skill, and proves that the file acts as the network does."""

import logging
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skill_nodes.errors import FaultError, InputError
from skill_nodes.files import replacing
from skill_nodes.options.spec import SkillSpec
from skill_nodes.policies import onnx_file
from skill_nodes.policies.onnx_file import ModelInfo, OnnxOption

PARITY_SAMPLES = 1000
"""How many observations a network's file is checked on."""
_OPSET = 18
_PARITY_TOLERANCE = 1e-4


def require_writable(path: Path) -> None:
    """Stop before training, not after it, if the model could not be saved at `path`."""
    if path.is_dir() or path.suffix.lower() != ".onnx":
        raise InputError(f"{path} cannot be the model; name a file that ends in .onnx")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"cannot write to {path.parent}: {error.strerror}") from error


def export_skill(
    network: nn.Module,
    spec: SkillSpec,
    path: Path,
    samples: Tensor,
    provenance: Mapping[str, Any],
) -> float:
    """Write `network` to `path`. A file already there is replaced only by a checked one.

    Args:
        network: Maps raw observations to actions and termination, as `onnx_file` describes.
        samples: Observations on which the file must match the network.

    Returns:
        The largest difference between the outputs of the file and of the network.
    """
    network.eval()
    with torch.no_grad():
        expected = [output.numpy() for output in network(samples)]
    made = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "skill_nodes": version("skill-nodes"),
        "torch": str(torch.__version__),
    }
    horizon = expected[0].shape[1]
    info = ModelInfo(onnx_file.FORMAT_VERSION, spec, horizon, {**provenance, **made})
    model = _trace(network, samples, (*onnx_file.OUTPUTS, onnx_file.PROXIMITY)[: len(expected)])

    with replacing(path) as draft:
        draft.write_bytes(onnx_file.serialize(model, info))
        pairs = list(zip(OnnxOption(draft).run(samples.numpy()), expected, strict=False))
        if not all(np.allclose(*pair, _PARITY_TOLERANCE, _PARITY_TOLERANCE) for pair in pairs):
            raise FaultError("the exported model does not act as the trained one; nothing is saved")
    return max(float(np.abs(exported - trained).max()) for exported, trained in pairs)


def _trace(network: nn.Module, samples: Tensor, outputs: Sequence[str]) -> Any:
    # The exporter warns about torchvision and its own internals.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (samples[:1].repeat(2, 1),),
            input_names=[onnx_file.INPUT],
            output_names=list(outputs),
            dynamic_shapes=({0: "batch"},),
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # Stack traces, with this machine's paths in them.
    return model
