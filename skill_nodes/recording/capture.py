"""Collects the messages of episodes that run in this process."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skill_nodes.options.outcome import Outcome
from skill_nodes.options.result import EpisodeResult
from skill_nodes.options.skill import Skill
from skill_nodes.options.spec import SkillSpec
from skill_nodes.options.step import Step
from skill_nodes.recording import messages
from skill_nodes.recording.messages import Topic
from skill_nodes.recording.stencil import Stencil
from skill_nodes.recording.steps import StepPacker
from skill_nodes.recording.world_topics import Codec

Messages: TypeAlias = list[tuple[Topic, bytes]]


def spec_messages(skills: Iterable[Skill]) -> Messages:
    """What a bag of these prepared skills begins with."""
    return [(messages.spec_topic(skill.name), messages.encode_spec(skill.spec)) for skill in skills]


class Capture:
    """Observes prepared `skills` and encodes their steps, for a bag that has the world too."""

    def __init__(self, skills: Iterable[Skill]) -> None:
        self._pending: list[tuple[_StepEncoder, Step | bytes]] = []
        for skill in skills:
            skill.observers.append(partial(self._add, _StepEncoder(skill.spec)))

    def take(self, result: EpisodeResult) -> Messages:
        """The messages of the episode that has just ended with `result`."""
        pending, self._pending = self._pending, []
        by_skill: dict[_StepEncoder, list[Step | bytes]] = defaultdict(list)
        for encoder, step in pending:
            by_skill[encoder].append(step)
        encoded = {encoder: encoder.encode(held) for encoder, held in by_skill.items()}
        steps = [(encoder.topic, next(encoded[encoder])) for encoder, _ in pending]
        return [*steps, (messages.EPISODES, messages.encode_episode(result))]

    def discard(self) -> None:
        """Forget the steps of an episode that ended in an error."""
        self._pending.clear()

    def _add(self, encoder: "_StepEncoder", step: Step) -> None:
        self._pending.append((encoder, encoder.hold(step)))


class _StepEncoder:
    """Most steps are plain: they hold numbers alone. Those are encoded many at once."""

    def __init__(self, spec: SkillSpec) -> None:
        self.topic = messages.steps_topic(spec.skill)
        self._spec, self._packer = spec, StepPacker(spec, beside_world=True)
        self._only_vectors = not spec.arrays

    def hold(self, step: Step) -> Step | bytes:
        """Any other step is encoded now, since it may hold an image that is not new."""
        inner = step.index > 0 and step.outcome is None
        if inner and self._only_vectors and not (step.stamps or step.next_stamps):
            return step
        return messages.encode_step(step, self._packer)

    def encode(self, held: Iterable[Any]) -> Iterator[bytes]:
        for kind, group in groupby(held, type):
            alike = list(group)
            yield from alike if kind is bytes else map(bytes, self._filled(alike))

    def _filled(self, steps: Sequence[Step]) -> NDArray[np.uint8]:
        def joined(views: Sequence[Any]) -> NDArray[Any]:
            parts = (np.array([view[name] for view in views]) for name in self._spec.vectors)
            return np.hstack([np.empty((len(views), 0)), *parts])

        columns: list[NDArray[Any]] = [
            np.array([(step.context.episode.id, step.tick) for step in steps], np.uint64),
            np.array([(step.context.run, step.index) for step in steps], np.uint32),
            joined([step.observation for step in steps]),
            np.array([step.action for step in steps], np.float64),
            np.array([step.reward for step in steps], np.float64),
            joined([step.next_observation for step in steps]),
        ]
        return self._stencil.fill(np.zeros(len(steps), np.int64), columns)

    @cached_property
    def _stencil(self) -> Stencil:
        view = (self._spec.observation_size,), "float64"
        arrays = {
            "episode and tick": ((2,), "uint64"),
            "run and index": ((2,), "uint32"),
            "observation": view,
            "action": ((len(self._spec.action.names),), "float64"),
            "reward": ((1,), "float64"),
            "next_observation": view,
        }
        return Stencil(Codec(self.topic, {**arrays}, _plain_step))


def _plain_step(_: Any, *arrays: NDArray[Any]) -> Any:
    (episode, tick), (run, index), observation, action, (reward,), next_observation = arrays
    return SimpleNamespace(
        episode=int(episode),
        run=int(run),
        index=int(index),
        tick=int(tick),
        observation=observation,
        action=action,
        reward=float(reward),
        next_observation=next_observation,
        terminated=False,
        truncated=False,
        outcome=messages.outcome_fields(Outcome()),
        stamps=np.empty(0),
        next_stamps=np.empty(0),
        readings=[],
        next_readings=[],
        context="",
    )
