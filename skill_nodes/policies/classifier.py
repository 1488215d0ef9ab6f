"""A learned judge: a success classifier's ONNX file, and the condition that asks it.

The graph takes one moment of the world, in the form of a skill's inputs, and gives `logit` [batch].
"""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError, within
from skill_nodes.options import Condition, Context, Crop, Keep, Observation, Preprocessor, Resize
from skill_nodes.options.conditions import of_the_world
from skill_nodes.options.durations import require_seconds
from skill_nodes.options.meaning import Meaning, Term, Trace
from skill_nodes.options.model_inputs import ModelInputs
from skill_nodes.options.observation_spec import sizes_of
from skill_nodes.options.preprocessors import prepare_all
from skill_nodes.options.spec import ActionSpec, Sizes, SkillSpec, WorldSpec
from skill_nodes.policies.onnx_file import (
    BLANK_CHECKSUM,
    CLASSIFIER,
    ModelFile,
    ModelInfo,
    OnnxOption,
)
from skill_nodes.robots.hardware.sensor_sections import usual_staleness

LOGIT = "logit"
IMAGE_STEPS: dict[str, type[Crop | Resize]] = {"crop": Crop, "resize": Resize}
"""The preprocessors that a classifier's file can hold."""


class ClassifierInfo(msgspec.Struct, frozen=True):
    """Stored as a skill's `ModelInfo` is.

    Attributes:
        spec: Named after the skill whose runs it learned from. It has no actions.
        image_steps: What makes the spec's images from the world's, in order.
        threshold: A higher logit is a success.
    """

    format_version: int
    kind: str
    spec: SkillSpec
    image_steps: tuple[Term, ...]
    threshold: float
    provenance: dict[str, Any]
    checksum: str = BLANK_CHECKSUM


def view_of(names: Sequence[str], image_steps: Sequence[Term]) -> list[Preprocessor]:
    """What makes a classifier's view from the world's observations `names`."""
    return [Keep(names), *(IMAGE_STEPS[step.kind](**step.settings) for step in image_steps)]


def prepare_view(skill: str, view: Sequence[Preprocessor], world: WorldSpec) -> SkillSpec:
    """The spec of a classifier with that `view`, which must hold nothing privileged."""
    types, traces = prepare_all(view, world.types | world.withheld, world.tool)
    for name, kind in types.items():
        if kind.privileged:
            raise InputError(
                f"a classifier cannot see {name!r}, which is privileged: only a simulation knows "
                "it; train one that `observes` only what the robot has"
            )
    meaning = Meaning.of(traces, Trace.of(Term("none")), ())
    action = ActionSpec((), (), ())
    return SkillSpec(skill, world.robot, world.rate, sizes_of(types), action, types, meaning)


class ClassifierFile(ModelFile):
    def _load(self, content: bytes) -> None:
        super()._load(content)
        self.info = self._describe(ClassifierInfo, CLASSIFIER)
        self.inputs = ModelInputs(self.info.spec)

    def run(self, batch: Mapping[str, NDArray[Any]]) -> list[Any]:
        """The logits of a batch of the graph's inputs, as its only output."""
        return list(self._session.run([LOGIT], dict(batch)))


def read_info(path: Path) -> ModelInfo | ClassifierInfo:
    """Of a model of either kind, which this checks."""
    return (ClassifierFile if ModelFile(path).kind == CLASSIFIER else OnnxOption)(path).info


class Classifier(Condition):
    """The success classifier in the file `model` takes the present moment for a success.

    It reads the world's own observations, whatever a skill makes of them. It is false while one of
    them is stale, is not finite, or is an image of nothing but zeros.

    Args:
        stale_after: How old a reading may be, in s. By default 0.25, or two of its periods.
    """

    def __init__(self, model: Path, stale_after: float | None = None) -> None:
        require_seconds("stale_after", stale_after)
        self.path, self._stale_after = Path(model), stale_after
        self._file: ClassifierFile | None = None
        self.sensors: Sequence[str] = ()
        try:
            self._file = ClassifierFile(self.path)
            self.sensors = list(self._file.info.spec.types)
        except InputError as error:  # The procedure must still load, so that it can be trained.
            self._problem = str(error)

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        if self._file is None:
            raise InputError(f"{self._problem}; `train --algo classifier` makes a classifier")
        info, self._rate = self._file.info, world.rate
        self._view = view_of(self.sensors, info.image_steps)
        try:
            spec = prepare_view(info.spec.skill, self._view, world)
        except InputError as error:
            raise within(f"the classifier {self.path} does not fit", error) from error
        spec.require_match(info.spec, f"the classifier {self.path}")
        self._oldest = {
            name: self._stale_after or usual_staleness(kind.rate)
            for name, kind in spec.types.items()
        }

    def __call__(self, observation: Observation, context: Context) -> bool:
        assert self._file
        now, stamps = context.episode.tick / self._rate, context.episode.stamps
        if not all(now - stamps.get(name, now) <= age for name, age in self._oldest.items()):
            return False
        world = of_the_world(observation)
        view: Observation = {name: np.asarray(world[name]) for name in self.sensors}
        for step in self._view:
            view = step(view)
        if not all(map(_is_reading, view.values())):
            return False
        (logits,) = self._file.run(self._file.inputs.batch_of(view))
        return self._file.info.threshold < float(logits[0]) < math.inf

    def __str__(self) -> str:
        return f"{self.path.name} sees a success"


def _is_reading(values: NDArray[Any]) -> bool:
    return bool(np.isfinite(values).all() and (values.ndim == 1 or values.any()))
