"""Runs a procedure's control flow behind the action `sequencer/run`."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.logging import LoggingSeverity
from skill_interfaces import action, msg, srv
from std_msgs.msg import String

from skill_nodes.errors import FaultError, describe
from skill_nodes.nodes.process.node import LATCHED, StackNode, run_node
from skill_nodes.nodes.protocol.goal_server import GoalServer
from skill_nodes.nodes.protocol.goals import error_message, raise_reported
from skill_nodes.nodes.protocol.lease import InterruptedGoalError, LeaseHolder
from skill_nodes.nodes.protocol.recording import ACTIVE_SKILL, RECORDING_QOS, SEQUENCER
from skill_nodes.nodes.protocol.remote_skill import RemoteSkill
from skill_nodes.nodes.protocol.shift_log import CycleLog
from skill_nodes.options.concurrent import Concurrent
from skill_nodes.options.context import Episode
from skill_nodes.options.outcome import Outcome, Status
from skill_nodes.options.payload import decode_payload, encode_payload
from skill_nodes.options.result import EpisodeResult, conclude
from skill_nodes.options.spec import Observation
from skill_nodes.options.world import Verdict
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.recording.messages import EPISODES, metrics_from, outcome_fields, run_fields

_FEEDBACK_PERIOD = 1.0


class Sequencer(StackNode):
    """Wakes only for hand-overs, unless concurrent skills make it follow every tick."""

    def __init__(self) -> None:
        super().__init__("sequencer")

    def work(self) -> None:
        procedure = load_procedure(self.procedure_setting(), self.transitions_setting())
        self._procedure = procedure
        self._episodes = self.create_publisher(msg.Episode, EPISODES.name, RECORDING_QOS)
        self._active_skill = self.create_publisher(String, ACTIVE_SKILL, LATCHED)
        self._active_skill.publish(String())
        self._announced: list[str] = []
        self._feedback_due = 0.0
        self._reset = self.create_client(srv.Reset, "bridge/reset")
        self._judge = self.create_client(srv.Judge, "bridge/judge")
        self._lease = LeaseHolder(self, SEQUENCER, fast=False)
        bridge = self._lease.description
        procedure.prepare(bridge.world, bridge.real, bridge.calls)

        logger = self.get_logger().get_child("cycles")
        if not self.setting("log_cycles", True, "Whether to log each cycle and each failure"):
            logger.set_level(LoggingSeverity.ERROR)
        self._log = CycleLog(logger, self._lease.description.world.rate)

        self._stepwise = any(isinstance(phase, Concurrent) for phase in procedure.root.walk())
        remotes = {
            skill: RemoteSkill(self, name, self._lease, self._stepwise, self._wait_until)
            for name, skill in procedure.skills.items()
        }
        self._remotes = list(remotes.values())
        self._learnable = [remote for skill, remote in remotes.items() if skill.learnable]
        self._root = procedure.root.replace_leaves(remotes.__getitem__)  # type: ignore[arg-type]
        for remote in self._remotes:
            self.wait_for(remote.client.server_is_ready, f"skill {remote}")
        for service in (self._reset, self._judge):
            self.wait_for(service.service_is_ready, service.srv_name)
        self._goals = GoalServer(self)
        self._goals.offer(self, action.RunProcedure, "sequencer/run", self._carry_out)
        self._goals.serve()

    def _carry_out(self, goal: Any) -> tuple[Any, bool]:
        episode, result = Episode(goal.seed), action.RunProcedure.Result()
        try:
            order = decode_payload(goal.arguments)
            self._procedure.require_data(order)
        except Exception as error:  # Nothing has run, so no bag or report counts an episode.
            self._log.refuse(goal.arguments, describe(error))
            refused = conclude(episode, 0, Outcome.fault(error), Verdict(success=False), ())
            result.episode, result.error = _episode_message(refused), error_message(error)
            return result, False
        self._first_tick, earlier_steps = 0, self._recordable_steps()
        verdict, qpos, real = Verdict(success=False), list[float](), False
        try:
            try:
                outcome = self._run(goal, episode, order)
                judgement = self._ask_judge()
                # It counts only if the lease still holds: no reset or restart has come in between.
                self._lease.confirm()
            finally:
                # This also stops every skill's commands at once, acknowledged goal or not.
                self._lease.release()
            achieved, qpos, real = judgement
            verdict = achieved if real else self._procedure.for_order(achieved, order)
        except InterruptedGoalError as reason:
            outcome = reason.outcome
        except Exception as error:  # Users' conditions run here, and may raise anything.
            result.error = error_message(error)
            outcome = Outcome.fault(error)
        self._root.preempt(Outcome.interruption(outcome.text, outcome.cause))
        self._announce()
        ticks = episode.tick - self._first_tick
        if not self._stepwise:  # Of a run that was cut short, it has heard only the length.
            ticks = max(ticks, sum(run.ticks for run in episode.runs))
        root = self._procedure.root
        concluded = conclude(episode, ticks, outcome, verdict, qpos, real=real, root=root)
        result.episode = _episode_message(concluded)
        result.recordable_steps = self._recordable_steps() - earlier_steps
        self._episodes.publish(result.episode)
        self._log.follow(episode)
        self._log.conclude(concluded, goal.arguments)
        # An unjudged episode was carried out, so its goal succeeds, unless it broke a time limit.
        carried_out = not concluded.judged and outcome.status is not Status.FAILED
        return result, concluded.success or carried_out

    def _recordable_steps(self) -> int:
        """Of all goals so far."""
        return sum(remote.timely_steps for remote in self._learnable)

    def _run(self, goal: Any, episode: Episode, arguments: Mapping[str, Any]) -> Outcome:
        self._lease.greet()
        self._goals.check()
        if not goal.skip_reset:
            raise_reported(self._call(self._reset, srv.Reset.Request(seed=goal.seed)).error)
        self._goals.check()
        self._lease.claim((), episode.id, paced=self._stepwise)
        observation = self._lease.observe(episode)
        self._first_tick = episode.tick
        world = self._lease.description.world
        self._root.start(observation, self._procedure.first_context(episode, arguments, world))
        while (outcome := self._root.advance(observation)) is None:
            self._log.follow(episode)
            observation = self._next_event(episode) or observation
        return outcome

    def _next_event(self, episode: Episode) -> Observation | None:
        """Wait for the next tick at which the control flow has something to decide."""
        lease = self._lease
        if self._stepwise:
            lease.drive(episode.tick, {})
            self._wait_until(lambda: lease.latest.tick > episode.tick)
            return lease.observe(episode)
        (running,) = (remote for remote in self._remotes if remote.call)
        self._wait_until(lambda: running.result)
        last = running.result.last_observation
        return lease.unpack(last, running.result.last_readings, episode) if last.held else None

    def _wait_until(self, ready: Callable[[], object]) -> None:
        def ready_or_raise() -> object:
            self._goals.check()
            for remote in self._remotes:
                remote.check_alive()
            self._announce()
            return ready()

        self._lease.wait_until(ready_or_raise)

    def _ask_judge(self) -> tuple[Verdict, list[float], bool]:
        """The verdict, the final positions, and whether the world is a real arm."""
        answer = self._call(self._judge, srv.Judge.Request())
        raise_reported(answer.error)
        score = None if math.isnan(answer.score) else answer.score
        verdict = Verdict(answer.success if answer.judged else None, score, metrics_from(answer))
        return verdict, answer.qpos.tolist(), answer.real

    def _call(self, client: Any, request: Any) -> Any:
        future = client.call_async(request)
        asked = time.monotonic()
        try:
            while not future.done():
                self._goals.check()
                if self.silence.since(asked) > self.patience:
                    raise FaultError(f"the bridge did not answer {client.srv_name}; is it running?")
                self.spin_once()
        finally:
            client.remove_pending_request(future)
        return future.result()

    def _announce(self) -> None:
        """Feedback is repeated, because it doubles as the sign of life that clients watch for."""
        active = [remote.name for remote in self._remotes if remote.call]
        if active != self._announced:
            self._active_skill.publish(String(data=",".join(active)))
        elif time.monotonic() < self._feedback_due:
            return
        self._announced, self._feedback_due = active, time.monotonic() + _FEEDBACK_PERIOD
        self._goals.publish_feedback(active_skills=active)


def _episode_message(result: EpisodeResult) -> Any:
    return msg.Episode(
        id=result.id,
        seed=result.seed,
        outcome=outcome_fields(result.outcome, msg.Outcome),
        success=result.success,
        score=result.score,
        ticks=result.ticks,
        skills=[run_fields(run, msg.SkillRun, msg.Outcome) for run in result.skills],
        final_qpos=result.final_qpos,
        judged=result.judged,
        metrics=encode_payload(result.metrics),
    )


def main() -> None:
    run_node(Sequencer)


if __name__ == "__main__":
    main()
