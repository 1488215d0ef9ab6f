"""Serves the live page for a simulated stack. No other node ever waits for it."""

import json
import math
from typing import Any

from rclpy.action import ActionClient
from skill_interfaces import action, msg, srv
from std_msgs.msg import String
from std_srvs.srv import Trigger

from skill_nodes.errors import InputError, require_extra
from skill_nodes.nodes.process.node import LATCHED, StackNode, run_node
from skill_nodes.nodes.protocol import page_link as link
from skill_nodes.nodes.protocol.goals import GoalCall
from skill_nodes.nodes.protocol.lease import read_description
from skill_nodes.nodes.protocol.recording import ACTIVE_SKILL
from skill_nodes.procedures.overrides import parse_overrides
from skill_nodes.recording.messages import EPISODES, episode_from
from skill_nodes.runtime.job import Job, JobRunner, View
from skill_nodes.runtime.state import FRAME_PERIOD

_RESULTS_KEPT = 100
_LAST_SCENES = 3
"""How many scenes after the end of a run surely show it. One may have been on its way."""


class Viewer(StackNode):
    def __init__(self) -> None:
        super().__init__("viewer")

    def work(self) -> None:
        require_extra("view")
        from skill_nodes.viewing.page import Page
        from skill_nodes.viewing.server import LOCALHOST, web_server

        source, transitions = self.procedure_setting(), self.transitions_setting()
        robot = self.setting("robot", "", "The simulated arm; empty for the procedure's own")
        host = self.setting("host", LOCALHOST, "Where it listens; beyond loopback, with a token")
        port = self.setting("port", View.port, "The page's port, or the first to try")
        self._serving = self.setting("serving", True, "False leaves it to `run` to start episodes")
        override = parse_overrides("override", self.override_setting())
        runner = JobRunner(Job(source, robot or None, transitions=transitions, override=override))
        runner.world.reset(0)
        description = read_description(self)
        if description.world != runner.world.spec:
            raise InputError("the bridge serves another robot or task; give both the same")

        with web_server(source, host, port) as server:
            realtime, serving = description.realtime, self._serving
            self._page = Page(
                server,
                runner.procedure,
                runner.world,
                realtime=realtime,
                serving=serving,
                remote=True,
            )
            self._connect()
            print(f"The live page is at {server.url}", flush=True)
            while not self.stopping:
                self.spin_for(FRAME_PERIOD)
                self._refresh()

    def _connect(self) -> None:
        page = self._page
        self._pace = self.create_publisher(msg.Pace, link.PACE, link.NEWEST)
        self._hand = self.create_publisher(msg.Hand, link.HAND, link.NEWEST)
        self._halt = self.create_client(Trigger, link.HALT)
        self._reset = self.create_client(srv.Reset, "bridge/reset")
        self._sequencer = ActionClient(self, action.RunProcedure, "sequencer/run")
        self._call: GoalCall | None = None
        self._seed_to_start: int | None = None
        self._untaken = self._active_skill = ""
        self._scenes, self._last_scene = 0, math.inf
        self.create_subscription(
            msg.SkillStatus,
            link.SKILL_STATUS,
            lambda message: page.show_skill(link.status_from(message)),
            link.RECENT,
        )
        self.create_subscription(
            msg.Episode,
            EPISODES.name,
            lambda message: page.show_result(episode_from(message)),
            _RESULTS_KEPT,  # Reliably, so that a stall loses none.
        )
        self.create_subscription(String, ACTIVE_SKILL, self._on_active_skill, LATCHED)
        self._readings: dict[str, list[float] | str] = {}
        self.create_subscription(String, link.READINGS, self._on_readings, link.NEWEST)
        self.create_subscription(msg.Scene, link.SCENE, self._on_scene, link.NEWEST)

        def heard_both_ways() -> bool:
            self._pace.publish(msg.Pace(**page.pace._asdict()))
            return self._scenes > 1 and self._halt.service_is_ready()

        # A `run` starts once this service is there, so the bridge must know the pace by then.
        self.wait_for(heard_both_ways, "a simulation's bridge")
        self.create_service(Trigger, link.TAKE_REQUEST, self._on_take_request)
        self.create_service(Trigger, link.FINISH, self._on_finish)

    def _refresh(self) -> None:
        page = self._page
        page.refresh()
        self._pace.publish(msg.Pace(**page.pace._asdict()))
        self._hand.publish(link.hand_message(page.hand))
        while page.requests:
            self._obey(*page.requests.popleft())
        self._follow_goal()
        page.show_busy(bool(self._call or self._active_skill))
        if self._untaken:  # Until `run` has noticed, because one halt can fall between episodes.
            self._halt.call_async(Trigger.Request())

    def _obey(self, button: str, seed: int) -> None:
        if not self._serving:
            self._untaken = button
            return
        self._seed_to_start = seed if button == "start" and self._call is None else None
        if button == "reset":
            answer = self._reset.call_async(srv.Reset.Request(seed=seed))
            answer.add_done_callback(lambda _: self._show_error(answer.result()))
        elif button == "stop":
            self._halt.call_async(Trigger.Request())
        if self._call and button != "start":  # The bridge cannot end a goal that has yet to begin.
            self._call.cancel()

    def _follow_goal(self) -> None:
        if self._call and self._call.poll():
            self._show_error(self._call.result)
            self._call = None
        elif self._call and self.silence.since(self._call.heard) > self.patience:
            self._page.show_problem("The sequencer is silent; is it running?")
            self._call.abandon()
            self._call, self._active_skill = None, ""
        if self._seed_to_start is not None and self._sequencer.server_is_ready():
            goal = action.RunProcedure.Goal(seed=self._seed_to_start)
            self._call, self._seed_to_start = GoalCall(self._sequencer, goal), None

    def _show_error(self, answer: Any) -> None:
        if answer.error.text:
            self._page.show_problem(f"Error: {answer.error.text}")

    def _on_active_skill(self, message: Any) -> None:
        self._active_skill = message.data

    def _on_readings(self, message: Any) -> None:
        self._readings = json.loads(message.data)

    def _on_scene(self, message: Any) -> None:
        self._scenes += 1
        self._page.show_scene(link.scene_from(message)._replace(readings=self._readings))
        if self._scenes == self._last_scene:
            self._page.show_end()

    def _on_take_request(self, request: Any, response: Any) -> Any:
        response.success, response.message, self._untaken = True, self._untaken, ""
        return response

    def _on_finish(self, request: Any, response: Any) -> Any:
        self._last_scene = min(self._last_scene, self._scenes + _LAST_SCENES)
        response.success = self._page.finished
        return response


def main() -> None:
    run_node(Viewer)


if __name__ == "__main__":
    main()
