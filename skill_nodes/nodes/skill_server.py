"""Hosts one skill behind the action `skills/<name>/run`."""

import secrets
import time
from array import array
from typing import Any

from skill_interfaces import action, msg
from std_msgs.msg import String

from skill_nodes.errors import InputError
from skill_nodes.nodes import page_link as link
from skill_nodes.nodes.goal_server import GoalServer
from skill_nodes.nodes.goals import error_message
from skill_nodes.nodes.hot_swap import HotSwap
from skill_nodes.nodes.lease import InterruptedGoalError, LeaseHolder
from skill_nodes.nodes.process import LATCHED, StackNode, run_node
from skill_nodes.nodes.recorder import RECORDING_QOS
from skill_nodes.nodes.time_limit import TimeLimit
from skill_nodes.options.context import Context, Episode
from skill_nodes.options.outcome import Outcome, Status
from skill_nodes.options.payload import decode_payload
from skill_nodes.options.spec import Layout
from skill_nodes.options.step import Step
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.recording import messages
from skill_nodes.viewing.state import FRAME_PERIOD
from skill_nodes.viewing.take_over import Hand, Takeable, can_take_over

_FEEDBACK_PERIOD = 0.1


class SkillServer(StackNode):
    def __init__(self) -> None:
        super().__init__("skill")

    def work(self) -> None:
        procedure = load_procedure(self.procedure_setting())
        name = self.setting("skill", "", "Which of the procedure's skills to serve")
        self._skill = skill = procedure.skill(name)
        self._lease = LeaseHolder(self, f"skills/{name}", fast=True)
        procedure.prepare(self._lease.description.world)
        self._swap = HotSwap(self, skill)

        self._hand = Hand()
        self._phase = Takeable(skill, self._lease.description.world, lambda: self._hand)
        if can_take_over(skill, self._lease.description.world):
            self.create_subscription(msg.Hand, link.HAND, self._on_hand, link.NEWEST)
        self._status = self.create_publisher(msg.SkillStatus, link.SKILL_STATUS, link.RECENT)

        self._layout = Layout(skill.spec.observations)
        self._step_message = msg.Step()
        self._steps = self.create_publisher(
            msg.Step, messages.steps_topic(name).name, RECORDING_QOS
        )
        spec = self.create_publisher(String, messages.spec_topic(name).name, LATCHED)
        spec.publish(String(data=messages.spec_text(skill.spec)))
        self._own_observers = skill.observers
        # Short of `patience`, so that the cause is told before the node counts as dead.
        self._time_limit = TimeLimit(0.8 * self.patience)
        self._goals = GoalServer(self)
        self._goals.offer(self, action.RunSkill, f"skills/{name}/run", self._carry_out)
        self._goals.serve()

    def _carry_out(self, goal: Any) -> tuple[Any, bool]:
        skill, result = self._skill, action.RunSkill.Result()
        recorded = self._steps.get_subscription_count() > 0
        skill.observers = self._own_observers + [self._publish_step] * recorded
        self._started = False
        try:
            try:
                outcome = self._run(goal, result)
            except InterruptedGoalError as reason:
                outcome = Outcome.interruption(str(reason))
            finally:
                self._lease.release()
            with self._time_limit:
                self._phase.preempt(outcome)
            result.outcome = messages.outcome_fields(outcome, msg.Outcome)
        except Exception as error:  # Whatever went wrong, the goal gets a result.
            result.error = error_message(error)
            outcome = Outcome(Status.FAILED, result.error.text, truncated=True)
            result.outcome = messages.outcome_fields(outcome, msg.Outcome)
            if not goal.supervisor:  # A sequencer passes the error on to its own client.
                self.get_logger().error(outcome.text)
            with self._time_limit:
                self._phase.driver.abandon(outcome)
        if self._started:
            result.ticks = self._phase.steps
            self._publish_status(outcome)
        return result, outcome.succeeded

    def _run(self, goal: Any, result: Any) -> Outcome:
        phase, lease = self._phase, self._lease
        context = self._context_for(goal)
        episode = context.episode
        self._swap.apply()
        self._goals.check()
        lease.claim(self._skill.groups, goal.supervisor)
        self._goals.check()
        self._feedback_due = self._status_due = 0.0

        def next_tick() -> bool:
            if lease.latest.tick > episode.tick:
                return True
            self._keep_client_informed(episode.tick)
            return False

        phase.start(lease.unpack(lease.latest, episode), context)
        self._started = True
        while True:
            message = lease.latest
            with self._time_limit:
                if (outcome := phase.advance(lease.unpack(message, episode))) is not None:
                    break
                command = phase.act()
            lease.drive(episode.tick, command)
            if goal.feedback_each_tick:
                self._feedback_due = 0.0
            self._keep_client_informed(episode.tick)
            lease.wait_until(next_tick)
        self._publish_feedback(episode.tick, 1.0 if outcome.succeeded else None, final=True)
        result.last_observation = message
        return outcome

    def _context_for(self, goal: Any) -> Context:
        if goal.previous.status not in list(Status):
            raise InputError(f"the goal's previous.status must be from 0 to {max(Status)}")
        episode = Episode(goal.seed, goal.episode or secrets.randbits(63), self._lease.realtime)
        episode.starts[self._skill.name] = goal.run
        previous = messages.outcome_from(goal.previous)
        return Context(episode, decode_payload(goal.arguments), previous, goal.deadline or None)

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
        )

    def _publish_status(self, outcome: Outcome | None = None) -> None:
        due = outcome is not None or time.monotonic() >= self._status_due
        if due and self._status.get_subscription_count():
            self._status_due = time.monotonic() + FRAME_PERIOD
            self._status.publish(link.status_message(self._phase.status(outcome)))

    def _on_hand(self, message: Any) -> None:
        self._hand = link.hand_from(message)

    def _publish_step(self, step: Step) -> None:
        message = self._step_message
        message.episode, message.run = step.context.episode.id, step.context.run
        message.index, message.tick, message.reward = step.index, step.tick, step.reward
        message.observation = array("d", self._layout.join(step.observation).tobytes())
        message.action = array("d", step.action.tobytes())
        message.next_observation = array("d", self._layout.join(step.next_observation).tobytes())
        message.terminated, message.truncated = step.terminated, step.truncated
        if step.outcome is not None:
            message.outcome = messages.outcome_fields(step.outcome, msg.Outcome)
            self._step_message = msg.Step()
        self._steps.publish(message)


def main() -> None:
    run_node(SkillServer)


if __name__ == "__main__":
    main()
