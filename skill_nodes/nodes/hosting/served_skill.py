"""One skill behind the action `skills/<name>/run`."""

import secrets
import time
from typing import Any

from skill_interfaces import action, msg
from std_msgs.msg import String

from skill_nodes.errors import FaultError, InputError
from skill_nodes.evaluation.tally import is_setback
from skill_nodes.nodes.hosting.hot_swap import HotSwap
from skill_nodes.nodes.hosting.lines import ActionLine, RosLine, line_for
from skill_nodes.nodes.hosting.punctuality import Punctuality
from skill_nodes.nodes.hosting.step_publisher import StepPublisher
from skill_nodes.nodes.hosting.time_limit import TimeLimit
from skill_nodes.nodes.process.node import LATCHED, StackNode
from skill_nodes.nodes.protocol import page_link as link
from skill_nodes.nodes.protocol.goal_server import GoalServer
from skill_nodes.nodes.protocol.goals import error_message
from skill_nodes.nodes.protocol.lease import InterruptedGoalError, LeaseHolder
from skill_nodes.nodes.protocol.shift_log import failure_line
from skill_nodes.options.context import Context, Episode
from skill_nodes.options.outcome import Cause, Outcome, Status
from skill_nodes.options.payload import decode_payload
from skill_nodes.options.skill import Skill
from skill_nodes.recording import messages
from skill_nodes.runtime.state import FRAME_PERIOD, SkillStatus
from skill_nodes.runtime.take_over import Hand, Takeable, can_take_over

_FEEDBACK_PERIOD = 0.1
_IDLE_STATUS_PERIOD = 0.5
_SETTLING = 0.5
"""How long a result waits for another program's goal to end, in s."""


class ServedSkill:
    """Offers the prepared `skill` to `goals`, from `node`. Construction waits for a bridge."""

    def __init__(
        self, node: StackNode, skill: Skill, goals: GoalServer, time_limit: TimeLimit
    ) -> None:
        self._node, self._skill, self._goals, self._time_limit = node, skill, goals, time_limit
        self._lease = LeaseHolder(node, f"skills/{skill.name}", fast=True)
        self.swap = HotSwap(node, skill, lambda: goals.busy)
        self._line: RosLine | None = None
        if skill.call and skill.call.live:
            self._line = skill.call.line = line_for(node, skill.call, lambda: self._lease.id)
            node.get_logger().info(f"{skill.name} makes real calls on {self._line.name}")
        elif skill.call and self._lease.realtime:
            node.get_logger().info(f"{skill.name} runs its stand-in for {skill.call.name}")

        self._hand = Hand()
        self._phase = Takeable(skill, self._lease.description.world, lambda: self._hand)
        if can_take_over(skill, self._lease.description.world):
            node.create_subscription(msg.Hand, link.HAND, self._on_hand, link.NEWEST)
        self._status = node.create_publisher(msg.SkillStatus, link.SKILL_STATUS, link.RECENT)
        self._last_status, self._status_due = SkillStatus(skill.name), 0.0

        self._steps = StepPublisher(node, skill.spec)
        spec = node.create_publisher(String, messages.spec_topic(skill.name).name, LATCHED)
        spec.publish(String(data=messages.spec_text(skill.spec)))
        self._own_observers = skill.observers
        goals.offer(node, action.RunSkill, f"skills/{skill.name}/run", self._carry_out)

    def attend(self) -> None:
        """Between goals: load a new model, and tell a viewer that came late or missed the end."""
        self.swap.apply()
        if time.monotonic() >= self._status_due and self._status.get_subscription_count():
            self._status_due = time.monotonic() + _IDLE_STATUS_PERIOD
            status = self._last_status._replace(model_file=self._skill.model.file)
            self._status.publish(link.status_message(status))

    def _carry_out(self, goal: Any) -> tuple[Any, bool]:
        result = action.RunSkill.Result()
        self._skill.observers = self._own_observers + [self._steps] * self._steps.heard
        self._started = False
        self._too_late: Outcome | None = None
        try:
            try:
                outcome = self._run(goal, result)
            except InterruptedGoalError as reason:
                outcome = reason.outcome
            finally:
                if self._line:  # First, since a bridge that has died is waited for.
                    self._line.close()
                self._lease.release()
            with self._time_limit:
                self._phase.preempt(outcome)
            result.outcome = messages.outcome_fields(outcome, msg.Outcome)
            if self._started and not goal.supervisor:  # A sequencer logs its own goals.
                for run in filter(is_setback, self._skill.context.episode.runs):
                    self._node.get_logger().warning(failure_line(run, self._skill.spec.rate))
        except Exception as error:  # Whatever went wrong, the goal gets a result.
            result.error = error_message(error)
            outcome = Outcome.fault(error)
            result.outcome = messages.outcome_fields(outcome, msg.Outcome)
            if not goal.supervisor:  # A sequencer passes the error on to its own client.
                self._node.get_logger().error(outcome.text)
            with self._time_limit:
                self._phase.driver.abandon(outcome)
        finally:
            self._steps.end_goal(self._too_late)
            if line := self._line:  # A cancel that is accepted is not yet a stop.
                self._node.spin_until(lambda: line.settled, _SETTLING, stoppable=False)
        result.model, result.model_file = self._skill.model.checksum, self._skill.model.file
        if self._started:
            result.ticks, result.by_hand = self._phase.steps, self._phase.by_hand
            self._last_status = self._phase.status(outcome)
            self._publish_status(outcome)
        return result, outcome.succeeded

    def _run(self, goal: Any, result: Any) -> Outcome:
        phase, lease = self._phase, self._lease
        context = self._context_for(goal)
        episode = context.episode
        self.swap.apply()
        self._goals.check()
        foreign = self._line.name if isinstance(self._line, ActionLine) else ""
        lease.claim(self._skill.groups, episode.id, goal.supervisor, action=foreign)
        if self._skill.call and not lease.calls_as_before:
            raise FaultError("the bridge has restarted in another mode; restart this node too")
        self._goals.check()
        self._feedback_due = self._status_due = 0.0
        punctuality = Punctuality(self._skill.name, lease.description.world.rate)

        def next_tick() -> bool:
            if lease.settled():
                return True
            self._keep_client_informed(episode.tick)
            return False

        message, readings, timely = lease.latest, lease.readings, False
        phase.start(lease.observe(episode), context)
        self._started = True
        while True:
            began, observation = time.monotonic(), lease.unpack(message, readings, episode)
            with self._time_limit:
                outcome = phase.advance(observation)
                result.timely_steps += timely
                self._too_late = punctuality.failure(ended=outcome is not None)
                if (outcome := self._too_late or outcome) is not None:
                    break
                command = phase.act()
            lease.drive(episode.tick, command)
            seconds = time.monotonic() - began
            if goal.feedback_each_tick:
                self._feedback_due = 0.0
            self._keep_client_informed(episode.tick)
            lease.wait_until(next_tick)
            before, message, readings = message, lease.latest, lease.readings
            ticks, lost = message.tick - before.tick, message.lost_ticks - before.lost_ticks
            timely = ticks == 1 and message.obeyed and message.answered == before.tick
            if self._skill.subtask.action.groups:  # Otherwise it has no command to be late with.
                punctuality.note(seconds, ticks, timely, lost)
            if not timely:
                self._steps.late.add(before.tick)
        self._publish_feedback(episode.tick, 1.0 if outcome.succeeded else None, final=True)
        result.last_observation = message
        if goal.supervisor:
            result.last_readings = readings
        return outcome

    def _context_for(self, goal: Any) -> Context:
        if goal.previous.status not in list(Status):
            raise InputError(f"the goal's previous.status must be from 0 to {max(Status)}")
        episode = Episode(goal.seed, goal.episode or secrets.randbits(63), self._lease.realtime)
        episode.starts[self._skill.name] = goal.run
        if goal.previous.cause not in list(Cause):
            raise InputError(f"the goal's previous.cause must be from 0 to {max(Cause)}")
        previous = messages.outcome_from(goal.previous)
        arguments, paced = decode_payload(goal.arguments), goal.paced_deadline or None
        return Context(episode, arguments, previous, goal.deadline or None, paced_deadline=paced)

    def _keep_client_informed(self, tick: int) -> None:
        """Feedback doubles as the sign of life that a sequencer watches for."""
        self._goals.check()
        if time.monotonic() >= self._feedback_due:
            self._publish_feedback(tick)
            self._publish_status()

    def _publish_feedback(
        self, tick: int, progress: float | None = None, final: bool = False
    ) -> None:
        self._feedback_due = time.monotonic() + _FEEDBACK_PERIOD
        self._goals.publish_feedback(
            tick=tick,
            progress=self._phase.driver.progress() if progress is None else progress,
            termination_probability=float(self._phase.driver.termination_probability),
            stopped=final,
            by_hand=self._phase.by_hand,
            model=self._skill.model.checksum,
            model_file=self._skill.model.file,
        )

    def _publish_status(self, outcome: Outcome | None = None) -> None:
        due = outcome is not None or time.monotonic() >= self._status_due
        if due and self._status.get_subscription_count():
            self._status_due = time.monotonic() + FRAME_PERIOD
            self._status.publish(link.status_message(self._phase.status(outcome)))

    def _on_hand(self, message: Any) -> None:
        self._hand = link.hand_from(message)
