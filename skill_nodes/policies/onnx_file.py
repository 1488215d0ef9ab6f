"""The ONNX skill format: one file that holds a whole skill.

The graph maps `observation` [batch, observation size] to `actions` [batch, horizon, action size]
and `termination` [batch, horizon], all float32. Normalisation and action scaling are inside it.
An observation that is no vector, such as an image, is an input of its own: see `model_inputs`.
A graph that samples takes `noise` [batch, noise size], standard normal and by default zero.
A graph may fix its batch at one.
A transition's graph also gives its predictor's `proximity` [batch].
A graph whose images `train` has learned also gives their encoder's `features` [batch, size].
"""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import msgspec
import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.files import read_file
from skill_nodes.options import Chunk, Observation, SkillSpec
from skill_nodes.options.chunks import NOISE_KEY, Chunking, ChunkModel
from skill_nodes.options.context import Model
from skill_nodes.options.model_inputs import JOINED, ModelInputs
from skill_nodes.policies.onnx_graph import find_flaw
from skill_nodes.versions import require_readable

FORMAT_VERSION = 2
MAX_BYTES = 1 << 30
METADATA_KEY = "skill_nodes"
SKILL, CLASSIFIER = "skill", "classifier"
"""The kinds of model."""
INPUT = JOINED
NOISE = "noise"
OUTPUTS = ("actions", "termination")
PROXIMITY = "proximity"
FEATURES = "features"
RESULT_DATA = "result_data"
"""In a model's provenance: the names of the data that its teacher returned."""
BLANK_CHECKSUM = "sha256:" + "0" * 64
_TOO_NEW = {
    "opset": re.compile(r"Opset (\d+) is under development.* till opset (\d+)", re.DOTALL),
    "IR version": re.compile(r"model IR version: (\d+), max supported IR version: (\d+)"),
}
"""onnxruntime tells its limits only in these errors."""


class ModelInfo(msgspec.Struct, frozen=True):
    """Stored as JSON in the file's metadata.

    Attributes:
        provenance: How the model was made: method, data, seed, losses.
        checksum: Of the whole file, with this field set to `BLANK_CHECKSUM`.
        replan_after: How many actions of a chunk are played. None for all.
        noise_size: Of the input `noise`. Zero if the graph has none.
    """

    format_version: int
    spec: SkillSpec
    horizon: int
    provenance: dict[str, Any]
    checksum: str = BLANK_CHECKSUM
    replan_after: Annotated[int, msgspec.Meta(ge=1)] | None = None
    noise_size: Annotated[int, msgspec.Meta(ge=0)] = 0


class _Header(msgspec.Struct):
    format_version: int
    kind: str = SKILL
    checksum: str = ""


Info = TypeVar("Info", bound=msgspec.Struct)


def how_to_use(kind: str) -> str:
    return "name it in the condition `classifier`" if kind == CLASSIFIER else "give it to --use"


def serialize(model: Any, info: msgspec.Struct) -> bytes:
    """The file for the `onnx.ModelProto` `model`, to whose metadata this adds `info`."""
    model.metadata_props.add(key=METADATA_KEY, value=msgspec.json.encode(info).decode())
    return _seal(model.SerializeToString())


def _seal(content: bytes) -> bytes:
    """Fill in the blank checksum of a serialised model."""
    checksum = f"sha256:{hashlib.sha256(content).hexdigest()}"
    return content.replace(BLANK_CHECKSUM.encode(), checksum.encode())


def read_bytes(path: Path) -> bytes:
    return read_file(path, MAX_BYTES, kind="model")


def open_session(content: bytes) -> Any:
    import onnxruntime  # Scripted skills need not pay for this import.

    options = onnxruntime.SessionOptions()
    # These networks are small: more threads would only take cores from the other nodes.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        content, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


def too_new(path: Path, what: str, found: int, newest: int) -> InputError:
    return InputError(
        f"{path} has ONNX {what} {found}, which is too new: {newest} is the newest that runs here; "
        f"export it with an older {what}, or upgrade onnxruntime"
    )


def require_supported(path: Path, refusal: Exception) -> None:
    """Stop if onnxruntime's `refusal` of a model says that it is too new."""
    for what, pattern in _TOO_NEW.items():
        if versions := pattern.search(str(refusal)):
            raise too_new(path, what, *map(int, versions.groups())) from refusal


def recurrent(path: Path, evidence: str) -> InputError:
    return InputError(
        f"{path} keeps recurrent state ({evidence}), which a skill does not carry from tick to "
        "tick; for a short memory, train a policy on the preprocessor `stack`"
    )


def require_fit_graph(path: Path, content: bytes) -> None:
    """Stop if the model `content`, which onnxruntime has opened, cannot be a skill."""
    if flaw := find_flaw(content):
        raise InputError(f"{path} {flaw}")


class ModelFile:
    """An ONNX file of ours, open in onnxruntime.

    Attributes:
        kind: `SKILL` or `CLASSIFIER`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._load(read_bytes(self.path))

    def __getstate__(self) -> tuple[Path, bytes]:
        return self.path, self.content

    def __setstate__(self, state: tuple[Path, bytes]) -> None:
        self.path, content = state
        self._load(content)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # It has no state, and a session cannot be copied.

    def _load(self, content: bytes) -> None:
        self.content = content
        try:
            self._session = open_session(content)
        except Exception as error:  # onnxruntime's errors share no narrower base.
            require_supported(self.path, error)
            if "external data" in str(error).lower():
                raise self._unwrapped() from error
            raise self._damaged() from error
        header = self._metadata(_Header)
        require_readable(self.path, header.format_version, FORMAT_VERSION)
        self.kind, checksum, blank = header.kind, header.checksum.encode(), BLANK_CHECKSUM.encode()
        if not checksum or _seal(content.replace(checksum, blank)) != content:
            raise self._damaged()

    def _describe(self, info: type[Info], kind: str) -> Info:
        if self.kind != kind:
            raise InputError(f"{self.path} is a {self.kind}, not a {kind}; {how_to_use(self.kind)}")
        return self._metadata(info)

    def _metadata(self, info: type[Info]) -> Info:
        try:
            text = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
            if text is None:
                raise self._unwrapped()
            return msgspec.json.decode(text, type=info)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise self._damaged() from error

    def _unwrapped(self) -> InputError:
        return InputError(f"{self.path} holds no skill spec; give it one with `skill-nodes wrap`")

    def _damaged(self) -> InputError:
        return InputError(f"{self.path} is damaged or not an ONNX file; copy or train it again")


class OnnxOption(ModelFile, ChunkModel):
    """A model as an option. Its termination head stops it."""

    def _load(self, content: bytes) -> None:
        super()._load(content)
        self.info = self._describe(ModelInfo, SKILL)
        require_fit_graph(self.path, content)
        shapes = {value.name: value.shape for value in self._session.get_inputs()}
        self._inputs = ModelInputs(self.info.spec)
        if self._inputs.types.keys() - shapes.keys():
            raise self._damaged()
        if state := shapes.keys() - self._inputs.types.keys():
            raise recurrent(self.path, f"the input {min(state)!r}")
        optional = {each.name: each.shape for each in self._session.get_overridable_initializers()}
        if self.info.noise_size and optional.get(NOISE, [])[1:] != [self.info.noise_size]:
            raise self._damaged()
        self._one_by_one = any(shape[:1] == [1] for shape in shapes.values())
        self.identity = Model(self.info.checksum, self.path.name)
        self.horizon, self.noise_size = self.info.horizon, self.info.noise_size
        self.chunking = Chunking(self.info.replan_after)

    def prepare(self, spec: SkillSpec) -> None:
        spec.require_match(self.info.spec, str(self.path))

    def act(self, observation: Observation) -> Chunk:
        inputs = self._inputs.batch_of(observation)
        if NOISE_KEY in observation:
            inputs[NOISE] = observation[NOISE_KEY].astype(np.float32)[None]
        actions, termination = self._session.run(OUTPUTS, inputs)
        return Chunk(actions[0], termination[0])

    def run_blank(self) -> list[Any]:
        """The graph's outputs for one observation of zeros."""
        blank = {name: np.zeros((1, *t.shape), t.dtype) for name, t in self._inputs.types.items()}
        return list(self._session.run(OUTPUTS, blank))

    def run(self, observations: Any) -> list[Any]:
        """The outputs for a batch of joined observations, or of all the graph's inputs by name.

        One that samples gives its likeliest chunks.
        """
        named = observations if isinstance(observations, Mapping) else {INPUT: observations}
        batch = {name: np.asarray(named[name], t.dtype) for name, t in self._inputs.types.items()}
        if self._one_by_one and (count := len(next(iter(batch.values())))) > 1:
            ones = ({name: rows[[row]] for name, rows in batch.items()} for row in range(count))
            return [np.concatenate(rows) for rows in zip(*map(self.run, ones), strict=True)]
        return list(self._session.run(OUTPUTS, batch))

    @property
    def predicts(self) -> bool:
        return any(output.name == PROXIMITY for output in self._session.get_outputs())

    def proximity(self, observation: Observation) -> float:
        """From 0 to 1: how well the skill that this transition leads to could start here."""
        return float(self._session.run([PROXIMITY], self._inputs.batch_of(observation))[0][0])
