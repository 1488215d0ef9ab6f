"""The live page. It knows neither runtime: both tell it what happens, and ask it what is wanted."""

import math
import time
from collections import deque
from typing import Any, Literal, TypeAlias

import viser

from skill_nodes.options.result import EpisodeResult
from skill_nodes.options.world import World
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.viewing.board import Board
from skill_nodes.viewing.inbox import Inbox
from skill_nodes.viewing.markup import render
from skill_nodes.viewing.pacing import Pace
from skill_nodes.viewing.physics import physics_of
from skill_nodes.viewing.stage import Stage
from skill_nodes.viewing.state import HURRIED_FRAME_PERIOD, Scene, SkillStatus
from skill_nodes.viewing.steering import Steering
from skill_nodes.viewing.take_over import Hand, can_take_over

Request: TypeAlias = Literal["start", "reset", "stop"]
SPEEDS = {"0.1x": 0.1, "0.25x": 0.25, "1x": 1.0, "4x": 4.0, "unlimited": math.inf}
WAIT_FOR_PAGE = 20.0
"""How long a run waits for its first page before it starts without one, in s."""
_MAX_SEED = 2**53
_LOADING = 1.5
"""How long a page that has connected gets to draw the scene, in s."""


class Page:
    """One thread calls `refresh`. Any thread may call `show_*`, which never waits, and read:

    Args:
        procedure: Prepared for `world`, which has been reset.
        serving: The page starts episodes itself. Otherwise a `run` does, and waits for a page.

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
    ) -> None:
        self.pace = Pace(1.0 if serving else 0.0)
        self.hand = Hand()
        self.requests: deque[Request] = deque()
        self._server, self._rate = server, world.spec.rate
        self._inbox, self._board = Inbox(), Board(procedure.root)
        self._scene: Scene | None = None
        self._drawn: Scene | None = None
        self._drawn_at = -math.inf
        self._clients: set[int] = set()
        self._paused, self._steps = False, 0
        self._begins = -math.inf if serving else time.monotonic() + WAIT_FOR_PAGE

        physics = physics_of(world)
        self._stage = Stage(server, physics) if physics else None
        self._add_controls(realtime, serving)
        skills = [skill for skill in procedure.skills.values() if can_take_over(skill, world.spec)]
        names, grips = [skill.name for skill in skills], any("gripper" in s.groups for s in skills)
        self._steering = Steering(server, self._inbox, names, grips) if skills else None
        self._text = server.gui.add_html("")
        server.on_client_connect(self._inbox.callback(self._on_arrival))
        server.on_client_disconnect(self._inbox.callback(self._on_departure))

    @property
    def url(self) -> str:
        return f"http://{self._server.get_host()}:{self._server.get_port()}"

    @property
    def seed(self) -> int:
        """The seed to start or reset with."""
        return min(max(int(self._seed.value), 0), _MAX_SEED)

    def show_scene(self, scene: Scene) -> None:
        self._scene = scene

    def show_skill(self, status: SkillStatus) -> None:
        self._inbox.put(self._board.note_skill, status)

    def show_result(self, result: EpisodeResult) -> None:
        self._inbox.put(self._board.note_result, result)

    def refresh(self) -> None:
        self._inbox.empty()
        scene, now = self._scene, time.monotonic()
        waiting = now < self._begins
        self.pace = Pace(0.0 if self._paused or waiting else SPEEDS[self._speed.value], self._steps)
        if self._steering:
            statuses = list(self._board.statuses.values())
            self.hand = self._steering.hand(statuses, scene.tool_pose if scene else ())
        hurried = math.isinf(self.pace.speed) and now - self._drawn_at < HURRIED_FRAME_PERIOD
        if self._clients and scene and not hurried:
            self._drawn_at = now
            self._draw(scene, "paused" if self._paused else "starting" if waiting else "")

    def _draw(self, scene: Scene, note: str) -> None:
        clock = render(
            "clock.html", tick=scene.tick, rate=self._rate, seed=self._board.seed, note=note
        )
        self._clock.content, self._text.content = clock, self._board.html()
        if self._stage and scene is not self._drawn:
            self._stage.show(scene.body_poses)
        self._drawn = scene

    def _add_controls(self, realtime: bool, serving: bool) -> None:
        gui, callback = self._server.gui, self._inbox.callback
        self._clock = gui.add_html("")
        self._pause = gui.add_button("Pause")
        self._pause.on_click(callback(lambda _: self._set_paused(not self._paused)))
        gui.add_button("Step").on_click(callback(self._on_step))
        self._speed: Any = gui.add_dropdown(
            "Speed", list(SPEEDS), initial_value="1x", visible=not realtime
        )
        self._seed = gui.add_number("Seed", 0, min=0, step=1, visible=serving)
        episode = gui.add_button_group("Episode", ["Start"] * serving + ["Reset", "Stop"])

        async def request(_: Any) -> None:
            self.requests.append(episode.value.lower())  # type: ignore[arg-type]

        episode.on_click(request)

    def _set_paused(self, paused: bool) -> None:
        self._paused, self._pause.label = paused, "Resume" if paused else "Pause"

    def _on_step(self, _: Any) -> None:
        self._steps += self._paused
        self._set_paused(True)

    def _on_arrival(self, client: viser.ClientHandle) -> None:
        self._clients.add(client.client_id)
        self._begins = min(self._begins, time.monotonic() + _LOADING)

    def _on_departure(self, client: viser.ClientHandle) -> None:
        self._clients.discard(client.client_id)
        if self._steering:
            self._steering.on_leave(client.client_id, bool(self._clients))
        if not self._clients:  # A page that is closed must hold nothing back.
            self._set_paused(False)
            self._speed.value = max(self._speed.value, "1x", key=SPEEDS.__getitem__)
