"""The spec of a data set that other software wrote. It states no units, and no bounds."""

from typing import get_args

import numpy as np

from skill_nodes.errors import InputError, within
from skill_nodes.options.meaning import WORLD
from skill_nodes.options.observation_spec import Dtype, ObservationSpec, Types, sizes_of
from skill_nodes.options.spec import ActionSpec, SkillSpec
from skill_nodes.recording.lerobot.features import IMAGE_SUFFIX
from skill_nodes.recording.lerobot.info import (
    ACTION,
    DONE,
    IMAGES,
    INDICES,
    INFO,
    OBSERVATIONS,
    REWARD,
    STATE,
    SUCCESS,
    TIMESTAMP,
    Feature,
    damaged,
)
from skill_nodes.recording.lerobot.reader import DatasetReader

SKILL = "demonstration"
_UNBOUNDED = float(np.finfo(np.float32).max)


class ForeignView:
    """Its observations and actions as they stand or, given `skill`, as that skill takes them.

    Attributes:
        keys: The feature that holds each observation of `spec`.
        marks: Those of reward, success and end that the data set has.
        left_out: Why, for each feature that is not read.
    """

    def __init__(self, dataset: DatasetReader, skill: SkillSpec | None, images: bool) -> None:
        info, self._features = dataset.info, dataset.info.features
        self._absent = dataset.videos if dataset.lacks_videos else []
        self._images = images
        self.marks = [key for key in (REWARD, DONE, SUCCESS) if key in self._features]
        for key in self.marks:
            if not self._features[key].is_numeric or self._features[key].array_shape != (1,):
                raise damaged(INFO, f"{key} is not one number")
        known = {ACTION, TIMESTAMP, *INDICES, *self.marks}
        reasons = {key: self._why_not(key) for key in self._features if key not in known}
        self.left_out = {key: reason for key, reason in reasons.items() if reason}
        self.keys: dict[str, str] = {}
        types: Types = {}
        for key in (key for key, reason in reasons.items() if not reason):
            name = _name(key)
            if self.keys.setdefault(name, key) != key:
                raise InputError(f"{self.keys[name]} and {key} would both be {name!r}; rename one")
            types[name] = _type(name, key, self._features[key])
        robot, action = info.robot_type or "unknown", _action(self._features.get(ACTION))
        self.spec = SkillSpec(SKILL, robot, float(info.fps), sizes_of(types), action, types)
        if skill is not None:
            self._fit(skill)

    def _why_not(self, key: str) -> str:
        feature = self._features[key]
        if not key.startswith(OBSERVATIONS):
            return "it is no observation"
        if not feature.is_picture:
            return "" if feature.is_numeric else "it holds no numbers"
        if key in self._absent:
            return "the data set came without its videos"
        if not self._images:
            return "--no-images is given"
        return "it is not in RGB" if feature.is_depth or feature.array_shape[2:] != (3,) else ""

    def _fit(self, skill: SkillSpec) -> None:
        def misfit(theirs: str, ours: str) -> InputError:
            return InputError(
                f"it has {theirs}, but skill {skill.skill!r} has {ours}; name a skill that fits, "
                "or none, to import the data set as it is"
            )

        stated, keys = self.spec, dict[str, str]()
        if meaning := skill.meaning:
            # The values would pass for what the skill makes of them.
            plain = dict.fromkeys(meaning.view.values(), WORLD) | {meaning.action: "actuators"}
            for term, word in plain.items():
                if meaning.terms[term].kind != word:
                    raise misfit("the robot's own values", f"`{meaning.in_words(term)}`")
        if not np.isclose(stated.rate, skill.rate, rtol=1e-9, atol=0):
            raise misfit(f"{stated.rate:g} fps", f"a rate of {skill.rate:g} Hz")
        if len(stated.action.names) != len(skill.action.names):
            raise misfit(f"{len(stated.action.names)} actions", str(len(skill.action.names)))
        for name, kind in skill.types.items():
            # An environment with a plain Box calls all that it sees "observation".
            theirs = _name(STATE) if name == "observation" else name
            if theirs not in stated.types:
                raise misfit(f"the observations {', '.join(stated.types) or 'none'}", repr(name))
            found = stated.types[theirs]
            if str(found) != str(kind):
                raise misfit(f"{theirs!r} as {found}", str(kind))
            if found.names and kind.names and found.names != kind.names:
                raise misfit(f"{theirs!r} as {', '.join(found.names)}", ", ".join(kind.names))
            if units := sorted({*kind.units} - {""}):
                raise misfit(f"no unit for {theirs!r}", ", ".join(units))
            keys[name] = self.keys[theirs]
        unseen = [key for key in self.keys.values() if key not in keys.values()]
        self.left_out |= dict.fromkeys(unseen, "the skill does not observe it")
        self.spec, self.keys = skill, keys


def _name(key: str) -> str:
    if key.startswith(IMAGES):
        return key.removeprefix(IMAGES).replace(".", "_").removesuffix(IMAGE_SUFFIX) + IMAGE_SUFFIX
    return key.removeprefix(OBSERVATIONS).replace(".", "_")


def _type(name: str, key: str, feature: Feature) -> ObservationSpec:
    shape = feature.array_shape
    dtype: Dtype = "uint8" if feature.is_picture else "float64"
    if len(shape) > 1:
        dtype = next((each for each in get_args(Dtype) if each == feature.dtype), dtype)
    names = feature.labels if (len(feature.labels),) == shape else ()
    try:
        return ObservationSpec(shape, dtype, names=names, source=name)
    except InputError as error:
        raise within(key, error) from error


def _action(feature: Feature | None) -> ActionSpec:
    if feature is None or not feature.is_numeric or len(feature.array_shape) != 1:
        raise InputError(f"it needs a feature {ACTION!r} that is a vector of numbers")
    (size,) = feature.array_shape
    if not 0 < size <= 1000:
        raise InputError(f"an action may have 1 to 1,000 values, not {size:,}")
    numbered = tuple(f"{ACTION}_{index}" for index in range(size))
    names = feature.labels if len(feature.labels) == size else numbered
    return ActionSpec(names, (-_UNBOUNDED,) * size, (_UNBOUNDED,) * size)
