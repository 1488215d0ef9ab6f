"""A skill in another process, as one more phase of the sequencer's tree."""

from collections.abc import Callable
from typing import Any

from rclpy.action import ActionClient
from skill_interfaces import action, msg

from skill_nodes.errors import FaultError
from skill_nodes.nodes.process.node import StackNode
from skill_nodes.nodes.protocol.goals import GoalCall, raise_reported
from skill_nodes.nodes.protocol.lease import LeaseHolder
from skill_nodes.options.context import Context, SkillRun
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.payload import decode_payload, encode_payload
from skill_nodes.options.phase import Phase
from skill_nodes.options.spec import Command, Observation
from skill_nodes.recording.messages import model_from, outcome_fields, outcome_from


class RemoteSkill(Phase):
    """Starting it sends a goal, and it ends with the result. The skill drives the bridge itself.

    Args:
        lease: The sequencer's own, under which the skill claims its groups.
        stepwise: The sequencer follows every tick, so `advance` waits to hear of that tick.
        wait_until: Spins until its argument returns true.

    Attributes:
        call: The goal under way, if any.
        timely_steps: Of all its goals so far.
    """

    def __init__(
        self,
        node: StackNode,
        name: str,
        lease: LeaseHolder,
        stepwise: bool,
        wait_until: Callable[[Callable[[], object]], None],
    ) -> None:
        self.name = name
        self.call: GoalCall | None = None
        self.timely_steps = 0
        self.client = ActionClient(node, action.RunSkill, f"skills/{name}/run")
        self._node = node
        self._lease = lease
        self._stepwise = stepwise
        self._wait_until = wait_until

    def __str__(self) -> str:
        return repr(self.name)

    @property
    def result(self) -> Any:
        return self.call.result if self.call else None

    def check_alive(self) -> None:
        """A dead server sends no result, so silence must end the wait."""
        call, patience = self.call, self._node.patience
        if not call or call.poll() is not None or self._node.silence.since(call.heard) <= patience:
            return
        # A skill that waits for a silent bridge is silent too, and the lease will name the bridge.
        if self._lease.silence < patience / 2:
            raise FaultError(
                f"skill {self} has been silent for {patience:g} s; "
                f"is the node skill_{self.name} running?"
            )

    def start(self, observation: Observation, context: Context) -> None:
        self._episode = episode = context.episode
        goal = action.RunSkill.Goal(
            arguments=encode_payload(context.arguments),
            seed=episode.seed,
            episode=episode.id,
            run=episode.count_start(self.name),
            previous=outcome_fields(context.previous, msg.Outcome),
            deadline=context.deadline or 0,
            paced_deadline=context.paced_deadline or 0.0,
            supervisor=self._lease.id,
            feedback_each_tick=self._stepwise,
        )
        self._arguments = decode_payload(goal.arguments)
        self.call = GoalCall(self.client, goal)

    def advance(self, observation: Observation) -> Outcome | None:
        if self._stepwise:
            self._wait_until(self._settled)
        result = self.result
        if result is None or result.last_observation.tick > self._episode.tick:
            return None
        self.call = None
        self.timely_steps += result.timely_steps
        raise_reported(result.error)
        outcome = outcome_from(result.outcome)
        self._add_run(outcome, result.ticks, result)
        return outcome

    def act(self) -> Command:
        return {}

    def preempt(self, outcome: Outcome) -> None:
        call, self.call = self.call, None
        if call is None:
            return
        call.cancel()
        self._lease.wait_briefly(call.poll)
        call.abandon()
        result = call.result or action.RunSkill.Result()
        self.timely_steps += result.timely_steps
        # A server that has died gives no result, but its feedback named the model too.
        self._add_run(outcome, result.ticks, call.result or call.feedback or result)

    def _add_run(self, outcome: Outcome, ticks: int, answer: Any) -> None:
        model, by_hand = model_from(answer), answer.by_hand
        self._episode.add_run(SkillRun(self.name, outcome, ticks, model, self._arguments, by_hand))

    def _settled(self) -> bool:
        """Whether the skill has acted or ended at this tick, or real time has moved past it."""
        assert self.call is not None
        tick, feedback = self._episode.tick, self.call.feedback
        acted = feedback is not None and feedback.tick >= tick and not feedback.stopped
        return acted or self.result is not None or self._lease.latest.tick > tick
