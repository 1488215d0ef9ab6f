"""Collects the messages of episodes that run in this process."""

from collections.abc import Iterable
from functools import partial
from typing import TypeAlias

from skill_nodes.options.result import EpisodeResult
from skill_nodes.options.skill import Skill
from skill_nodes.options.step import Step
from skill_nodes.recording import messages
from skill_nodes.recording.messages import Topic
from skill_nodes.recording.steps import StepPacker

Messages: TypeAlias = list[tuple[Topic, bytes]]


def spec_messages(skills: Iterable[Skill]) -> Messages:
    """What a bag of these prepared skills begins with."""
    return [(messages.spec_topic(skill.name), messages.encode_spec(skill.spec)) for skill in skills]


class Capture:
    """Observes prepared `skills` and encodes their steps."""

    def __init__(self, skills: Iterable[Skill]) -> None:
        self._pending: Messages = []
        for skill in skills:
            packer = StepPacker(skill.spec)
            skill.observers.append(partial(self._add, messages.steps_topic(skill.name), packer))

    def take(self, result: EpisodeResult) -> Messages:
        """The messages of the episode that has just ended with `result`."""
        steps, self._pending = self._pending, []
        return [*steps, (messages.EPISODES, messages.encode_episode(result))]

    def discard(self) -> None:
        """Forget the steps of an episode that ended in an error."""
        self._pending.clear()

    def _add(self, topic: Topic, packer: StepPacker, step: Step) -> None:
        self._pending.append((topic, messages.encode_step(step, packer)))
