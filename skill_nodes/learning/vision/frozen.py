"""An image encoder that learns no more, as an ONNX graph. Practice runs on its features."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.model_inputs import JOINED, ModelInputs
from skill_nodes.options.spec import SkillSpec
from skill_nodes.policies.onnx_file import FEATURES, OUTPUTS, open_session

Floats = NDArray[np.float32]
ROWS = "rows"
"""The input of a policy that follows the encoder: the joined vectors, and then the features."""
_REMEMBERED_BYTES = 32 << 20


class FrozenEncoder:
    """
    Args:
        content: A graph from the images of `spec` to `features`.

    Attributes:
        size: Of the features.
    """

    def __init__(self, content: bytes, spec: SkillSpec) -> None:
        self.content, self._vectors = content, spec.observation_size
        self._types = {n: kind for n, kind in ModelInputs(spec).types.items() if n in spec.arrays}
        self._session = open_session(content)
        self.size: int = self._session.get_outputs()[0].shape[1]
        # A camera shows each frame for several ticks.
        frames = sum(kind.size * np.dtype(kind.dtype).itemsize for kind in self._types.values())
        self._of_frames = lru_cache(_REMEMBERED_BYTES // frames)(self._encode)

    @classmethod
    def of_model(cls, content: bytes, spec: SkillSpec) -> "FrozenEncoder":
        """That of a skill's file."""
        return cls(_part(content, list(spec.arrays), [FEATURES]), spec)

    def rows(self, inputs: Mapping[str, NDArray[Any]]) -> Floats:
        """From a batch of a model's inputs."""
        batches = [np.asarray(inputs[name], kind.dtype) for name, kind in self._types.items()]
        features = np.array(
            [
                self._of_frames(*(each.tobytes() for each in row))
                for row in zip(*batches, strict=True)
            ]
        )
        return np.hstack((inputs[JOINED], features), dtype="f") if self._vectors else features

    def followed_by(self, policy: onnx.ModelProto) -> onnx.ModelProto:
        """One graph from a model's inputs to the outputs of `policy`, which takes `rows`."""
        model = onnx.load_from_string(self.content)
        graph, after = model.graph, onnx.compose.add_prefix(policy, "policy/").graph
        if self._vectors:
            shape = "batch", self._vectors
            graph.input.append(
                onnx.helper.make_tensor_value_info(JOINED, onnx.TensorProto.FLOAT, shape)
            )
        parts = [JOINED, FEATURES] if self._vectors else [FEATURES]
        graph.node.append(onnx.helper.make_node("Concat", parts, [after.input[0].name], axis=1))
        graph.node.extend(after.node)
        graph.initializer.extend(after.initializer)
        for inner, output in zip(after.output, policy.graph.output, strict=True):
            graph.node.append(onnx.helper.make_node("Identity", [inner.name], [output.name]))
            graph.output.append(output)
        return model

    def _encode(self, *frames: bytes) -> Floats:
        pairs = zip(self._types.items(), frames, strict=True)
        images = {name: kind.from_bytes(frame)[None] for (name, kind), frame in pairs}
        features: Floats = self._session.run([FEATURES], images)[0][0]
        return features


def after_encoder(content: bytes, spec: SkillSpec) -> Callable[[Floats], list[Any]]:
    """The rest of a skill's file: from its encoder's `rows` to actions and termination."""
    vectors = spec.observation_size
    session = open_session(_part(content, [FEATURES, JOINED][: 1 + bool(vectors)], list(OUTPUTS)))

    def run(rows: Floats) -> list[Any]:
        joined = {JOINED: rows[:, :vectors]} if vectors else {}
        return list(session.run(OUTPUTS, {FEATURES: rows[:, vectors:], **joined}))

    return run


def _part(content: bytes, inputs: list[str], outputs: list[str]) -> bytes:
    model = onnx.load_from_string(content)
    if FEATURES not in [output.name for output in model.graph.output]:
        raise InputError(
            "--start-from needs a model whose images were learned by `train`, since its encoder is "
            "kept; record this one's runs, and give them as --bags"
        )
    part = onnx.utils.Extractor(model).extract_model(inputs, outputs)
    return bytes(part.SerializeToString())
