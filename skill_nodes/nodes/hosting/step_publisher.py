"""Publishes the steps of a skill that were executed just as they say."""

from array import array
from dataclasses import replace

from skill_interfaces import msg

from skill_nodes.nodes.process.node import StackNode
from skill_nodes.nodes.protocol.recording import RECORDER, RECORDING_QOS
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.spec import SkillSpec
from skill_nodes.options.step import Step
from skill_nodes.recording import messages
from skill_nodes.recording.steps import StepPacker


class StepPublisher:
    """An observer that leaves out late steps, so that `index` goes on where `tick` has a gap.

    It stays a step behind. If a run's last step is late, the one before it then carries the
    outcome, as truncated: that step did not reach the end state.

    Attributes:
        late: The ticks of the steps to leave out.
    """

    def __init__(self, node: StackNode, spec: SkillSpec) -> None:
        self.late: set[int] = set()
        self._node, self._has_arrays = node, bool(spec.arrays)
        self._packer = StepPacker(spec)
        self._held: Step | None = None
        self._message = msg.Step()
        topic = messages.steps_topic(spec.skill).name
        self._publisher = node.create_publisher(msg.Step, topic, RECORDING_QOS)

    @property
    def heard(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def __call__(self, step: Step) -> None:
        if self._held and self._held.outcome:  # A take-over has begun another run.
            self._end_run()
        if step.tick not in self.late:
            self._publish_held()
            self._held = step
        elif step.outcome and self._held:
            self._held = replace(self._held, outcome=replace(step.outcome, truncated=True))

    def end_goal(self, overruled: Outcome | None) -> None:
        """Publish the last step, with the outcome `overruled` if the skill's own does not hold."""
        if overruled and self._held:
            self._held = replace(self._held, outcome=overruled)
        self._end_run()
        self.late.clear()

    def _end_run(self) -> None:
        try:
            self._publish_held()
        finally:
            self._message = msg.Step()

    def _publish_held(self) -> None:
        step, self._held, message = self._held, None, self._message
        if step is None:
            return
        message.episode, message.run = step.context.episode.id, step.context.run
        message.tick, message.reward = step.tick, step.reward
        for field, values in self._packer.vectors(step).items():
            if len(values):  # A field that is empty is so for the whole run.
                setattr(message, field, array("d", values.tobytes()))
        if self._has_arrays and not message.index:
            self._packer.beside_world = self._only_the_recorder_listens()
        for field, changed in self._packer.readings(step, first=not message.index).items():
            if changed or getattr(message, field):
                readings = [msg.Reading(name=k, data=array("B", v)) for k, v in changed.items()]
                setattr(message, field, readings)
        message.context = "" if message.index else messages.context_text(step)
        message.terminated, message.truncated = step.terminated, step.truncated
        if step.outcome is not None:
            message.outcome = messages.outcome_fields(step.outcome, msg.Outcome)
        self._publisher.publish(message)
        message.index += 1

    def _only_the_recorder_listens(self) -> bool:
        """Any other, such as `ros2 bag record`, may not have the world."""
        ends = self._node.get_subscriptions_info_by_topic(self._publisher.topic_name)
        return {end.node_name for end in ends} == {RECORDER}
