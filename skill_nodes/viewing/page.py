"""The live page. It knows neither runtime: both tell it what happens, and ask it what is wanted."""

import math
import time
from collections import deque

import viser

from skill_nodes.options.result import EpisodeResult
from skill_nodes.options.world import World
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.runtime.pacing import Pace
from skill_nodes.runtime.state import HURRIED_FRAME_PERIOD, Scene, SkillStatus
from skill_nodes.runtime.take_over import Hand, can_take_over
from skill_nodes.viewing.board import Board
from skill_nodes.viewing.controls import Controls, Request
from skill_nodes.viewing.hand_panel import Steering
from skill_nodes.viewing.inbox import Inbox
from skill_nodes.viewing.markup import render
from skill_nodes.viewing.readout import readout
from skill_nodes.viewing.receipt import Receipt
from skill_nodes.viewing.stage import Stage
from skill_nodes.worlds.physics import physics_of

WAIT_FOR_PAGE = 20.0
"""How long a run waits for its first page before it starts without one, in s."""
_WAIT_FOR_LAST_FRAME = 5.0


class Page:
    """One thread calls `refresh`. Any thread may call `show_*`, which never waits, and read:

    Args:
        procedure: Prepared for `world`, which has been reset.
        serving: The page starts episodes itself. Otherwise a `run` does, and waits for a page.
        remote: The skills run in other processes, which say what models they have.

    Attributes:
        pace: How fast the simulation may move.
        hand: What the person wants of a learnable skill.
        requests: The buttons that have been pressed and not yet obeyed.
    """

    def __init__(
        self,
        server: viser.ViserServer,
        procedure: Procedure,
        world: World,
        *,
        realtime: bool,
        serving: bool,
        remote: bool = False,
    ) -> None:
        self.pace = Pace(1.0 if serving else 0.0)
        self.hand = Hand()
        self.requests: deque[Request] = deque()
        self._rate, self._serving = world.spec.rate, serving
        self._inbox, self._board = Inbox(), Board(procedure.root, remote)
        self._scene: Scene | None = None
        self._drawn: Scene | None = None
        self._drawn_at = -math.inf
        self._clients: dict[int, viser.ClientHandle] = {}
        self._busy = self._ended = False
        self._problem = ""
        self._begins = -math.inf if serving else time.monotonic() + WAIT_FOR_PAGE
        self._first_frame: Receipt | None = None
        self._last_frames: list[Receipt] | None = None

        physics = physics_of(world)
        self._stage = Stage(server, physics) if physics else None
        self._clock = server.gui.add_html("")
        self._controls = controls = Controls(
            server.gui, self._inbox, self._on_request, realtime=realtime, serving=serving
        )
        self._notice = server.gui.add_html("")
        skills = [skill for skill in procedure.skills.values() if can_take_over(skill, world.spec)]
        self._steering = None
        if skills:
            self._steering = Steering(
                server, self._inbox, skills, on_steer=lambda: controls.set_paused(False)
            )
        self._text = server.gui.add_html("")
        self._readout, self._types = server.gui.add_html(""), world.spec.types
        server.on_client_connect(self._inbox.callback(self._on_arrival))
        server.on_client_disconnect(self._inbox.callback(self._on_departure))

    @property
    def finished(self) -> bool:
        """Whether every browser has drawn the end, after `show_end`."""
        return self._last_frames is not None and all(each.settled for each in self._last_frames)

    def show_scene(self, scene: Scene) -> None:
        self._scene = scene

    def show_skill(self, status: SkillStatus) -> None:
        self._inbox.put(self._board.note_skill, status)

    def show_result(self, result: EpisodeResult) -> None:
        self._inbox.put(self._board.note_result, result)

    def show_busy(self, busy: bool) -> None:
        """Whether an episode runs, whoever started it."""
        self._busy = busy

    def show_problem(self, problem: str) -> None:
        """Why a request could not be obeyed. It stays until the next one."""
        self._problem = problem

    def show_end(self) -> None:
        """The run is over, and the page has been told all of it."""
        self._inbox.put(self._on_end)

    def refresh(self) -> None:
        self._inbox.empty()
        scene, now = self._scene, time.monotonic()
        if self._first_frame and self._first_frame.settled:
            self._begins = -math.inf
        waiting, pace = now < self._begins, self._controls.pace
        self.pace = pace._replace(speed=0.0) if waiting else pace
        if self._steering:
            statuses = list(self._board.statuses.values())
            self.hand = self._steering.hand(statuses, scene.tool_pose if scene else ())
        hindrance = self._controls.refresh(self._busy)
        self._notice.content = render("notice.html", text=hindrance or self._problem)

        hurried = math.isinf(self.pace.speed) and now - self._drawn_at < HURRIED_FRAME_PERIOD
        if self._clients and scene and (self._ended or not hurried):
            self._drawn_at = now
            self._draw(scene, self._state(waiting))
            if waiting and not self._first_frame:
                self._first_frame = Receipt(next(iter(self._clients.values())), WAIT_FOR_PAGE)
        if self._ended and self._last_frames is None:
            self._last_frames = [
                Receipt(each, _WAIT_FOR_LAST_FRAME) for each in self._clients.values()
            ]

    def _state(self, waiting: bool) -> str:
        if self._ended:
            return "stopped" if self._controls.stopped else "finished"
        return "paused" if self._controls.paused else "starting" if waiting else ""

    def _draw(self, scene: Scene, note: str) -> None:
        clock = render(
            "clock.html",
            tick=scene.tick,
            rate=self._rate,
            seed=self._board.seed,
            note=note,
            ended=self._ended,
        )
        self._clock.content, self._text.content = clock, self._board.html()
        self._readout.content = readout(scene.readings, self._types)
        if self._stage and scene is not self._drawn:
            self._stage.show(scene.body_poses)
        self._drawn = scene

    def _on_request(self, request: Request) -> None:
        self._problem = ""
        if self._serving and request.button == "reset":
            self._board.clear(request.seed)
        self.requests.append(request)

    def _on_end(self) -> None:
        self._ended = True

    def _on_arrival(self, client: viser.ClientHandle) -> None:
        self._clients[client.client_id] = client

    def _on_departure(self, client: viser.ClientHandle) -> None:
        self._clients.pop(client.client_id, None)
        if self._steering:
            self._steering.on_leave(client.client_id, bool(self._clients))
        if not self._clients:  # A page that is closed must hold nothing back.
            self._controls.let_go()
