"""The topics of a bag, and its messages as CDR bytes.

`msg/` links to the definitions in skill_interfaces, so bags from both runtimes are the same.
"""

import struct
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np

from skill_nodes.options.context import Model, SkillRun
from skill_nodes.options.interventions import ends_take_over
from skill_nodes.options.outcome import Cause, Outcome, Status
from skill_nodes.options.payload import decode_payload, encode_payload
from skill_nodes.options.result import EpisodeResult
from skill_nodes.options.spec import SkillSpec, WorldSpec
from skill_nodes.options.step import Step
from skill_nodes.recording.first_release import infer_cause
from skill_nodes.recording.steps import StepPacker
from skill_nodes.versions import require_readable

# Every node imports this module for the topics' names, and only the recorder needs rosbags.
if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

FORMAT_VERSION = 2
STEP_TYPE = "skill_interfaces/msg/Step"
EPISODE_TYPE = "skill_interfaces/msg/Episode"
OUTCOME_TYPE = "skill_interfaces/msg/Outcome"
SKILL_RUN_TYPE = "skill_interfaces/msg/SkillRun"
TEXT_TYPE = "std_msgs/msg/String"
_STEP_PLACE = struct.Struct("<4xQIIQ")


class Topic(NamedTuple):
    """Its name is relative, as in the nodes."""

    name: str
    type: str

    @property
    def latched(self) -> bool:
        return self.name.endswith("/spec")


EPISODES = Topic("sequencer/episodes", EPISODE_TYPE)
WORLD_SPEC = Topic("world/spec", TEXT_TYPE)


def steps_topic(skill: str) -> Topic:
    return Topic(f"skills/{skill}/steps", STEP_TYPE)


def spec_topic(skill: str) -> Topic:
    return Topic(f"skills/{skill}/spec", TEXT_TYPE)


@cache
def typestore() -> "Typestore":
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.EMPTY)
    types = get_types_from_msg("string data", TEXT_TYPE)
    for path in Path(__file__).with_name("msg").glob("*.msg"):
        types |= get_types_from_msg(path.read_text(), f"skill_interfaces/msg/{path.stem}")
    store.register(types)
    return store


@cache
def standard_types() -> "Typestore":
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)


def store_of(message_type: str) -> "Typestore":
    return typestore() if message_type in typestore().fielddefs else standard_types()


@cache
def definition_of(message_type: str) -> str:
    return store_of(message_type).generate_msgdef(message_type, ros_version=2)[0]


def place_of(step: bytes) -> tuple[int, int, int, int]:
    """The episode, run, index and tick, with which a Step of this release begins."""
    return _STEP_PLACE.unpack_from(step)


def spec_text(spec: SkillSpec) -> str:
    """The JSON on a spec topic. It also states the version of the bag format."""
    return _versioned_text("spec", spec)


def spec_from_text(text: str) -> SkillSpec:
    return msgspec.convert(_versioned(text).get("spec"), SkillSpec)


def world_from_text(text: str) -> WorldSpec:
    return msgspec.convert(_versioned(text).get("world"), WorldSpec)


def _versioned_text(key: str, spec: SkillSpec | WorldSpec) -> str:
    # As a node has it from its bridge, where a rate of 10 has become 10.0.
    spec = msgspec.json.decode(msgspec.json.encode(spec), type=type(spec))
    return msgspec.json.encode({"format_version": FORMAT_VERSION, key: spec}).decode()


def _versioned(text: str) -> dict[str, Any]:
    fields = msgspec.json.decode(text, type=dict[str, Any])
    require_readable("the bag", fields.get("format_version"), FORMAT_VERSION)
    return fields


def outcome_fields(outcome: Outcome, make: Any = SimpleNamespace) -> Any:
    """`outcome` as an Outcome message, which `make` builds from its fields."""
    return make(
        status=int(outcome.status),
        truncated=outcome.truncated,
        text=outcome.text,
        data=encode_payload(outcome.data),
        cause=int(outcome.cause),
    )


def outcome_from(message: Any) -> Outcome:
    status, data = Status(message.status), decode_payload(message.data)
    cause = infer_cause(status, message.text) if message.cause is None else Cause(message.cause)
    return Outcome(status, message.text, data, bool(message.truncated), cause)


def run_fields(
    run: SkillRun, make: Any = SimpleNamespace, make_outcome: Any = SimpleNamespace
) -> Any:
    """`run` as a SkillRun message, which `make` builds from its fields."""
    model = run.model or Model()
    return make(
        name=run.name,
        outcome=outcome_fields(run.outcome, make_outcome),
        ticks=run.ticks,
        model=model.checksum,
        model_file=model.file,
        arguments=encode_payload(run.arguments),
        by_hand=run.by_hand,
    )


def model_from(message: Any) -> Model | None:
    """The model that a SkillRun message, or a skill's result or feedback, names."""
    return None if message.model is None else Model(message.model, message.model_file)


def run_from(message: Any) -> SkillRun:
    outcome, arguments = outcome_from(message.outcome), decode_payload(message.arguments)
    by_hand = bool(message.by_hand) or ends_take_over(outcome)  # The first release set no mark.
    return SkillRun(message.name, outcome, message.ticks, model_from(message), arguments, by_hand)


def episode_from(message: Any) -> EpisodeResult:
    outcome = outcome_from(message.outcome)
    return EpisodeResult(
        id=message.id,
        seed=message.seed,
        outcome=outcome,
        success=bool(message.success) and not outcome.interrupted,
        score=message.score,
        ticks=message.ticks,
        skills=tuple(map(run_from, message.skills)),
        final_qpos=tuple(message.final_qpos.tolist()),
        judged=bool(message.judged),
        metrics=metrics_from(message),
    )


def metrics_from(message: Any) -> dict[str, float]:
    """Those of an Episode message, or of a judge's answer."""
    return msgspec.convert(decode_payload(message.metrics), dict[str, float])


class RunContext(msgspec.Struct, frozen=True):
    """What preprocessors and rewards may know of a run besides the world. See `Context`."""

    seed: int = 0
    started: int = 0
    lag: float = 0.0
    arguments: dict[str, Any] = {}
    previous: Outcome = msgspec.field(default_factory=Outcome)


def context_text(step: Step) -> str:
    given = (step.given or step.context).private_copy()
    start = given.episode.seed, given.started, given.lag_at_start
    return msgspec.json.encode(RunContext(*start, dict(given.arguments), given.previous)).decode()


def context_from(message: Any) -> RunContext | None:
    """That which a Step message states, if it does."""
    return msgspec.json.decode(message.context, type=RunContext) if message.context else None


def encode_spec(spec: SkillSpec) -> bytes:
    return _encode(TEXT_TYPE, data=spec_text(spec))


def encode_world(world: WorldSpec) -> bytes:
    return _encode(TEXT_TYPE, data=_versioned_text("world", world))


def encode_step(step: Step, packer: StepPacker) -> bytes:
    readings = {
        field: [
            SimpleNamespace(name=name, serial=0, data=np.frombuffer(data, np.uint8))
            for name, data in changed.items()
        ]
        for field, changed in packer.readings(step, first=not step.index).items()
    }
    return _encode(
        STEP_TYPE,
        episode=step.context.episode.id,
        run=step.context.run,
        index=step.index,
        tick=step.tick,
        reward=step.reward,
        terminated=step.terminated,
        truncated=step.truncated,
        outcome=outcome_fields(step.outcome or Outcome()),
        context="" if step.index else context_text(step),
        **packer.vectors(step),
        **readings,
    )


def encode_episode(result: EpisodeResult) -> bytes:
    return _encode(
        EPISODE_TYPE,
        id=result.id,
        seed=result.seed,
        outcome=outcome_fields(result.outcome),
        success=result.success,
        score=result.score,
        ticks=result.ticks,
        skills=[run_fields(run) for run in result.skills],
        final_qpos=np.array(result.final_qpos, dtype=np.float64),
        judged=result.judged,
        metrics=encode_payload(result.metrics),
    )


def _encode(message_type: str, **fields: Any) -> bytes:
    return bytes(typestore().serialize_cdr(SimpleNamespace(**fields), message_type))
