"""The live page's end of a take-over: a handle on the tool, and the buttons that go with it."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import viser

from skill_nodes.options.interventions import DEMONSTRATED, GIVEN_UP, LOST
from skill_nodes.options.skill import Skill
from skill_nodes.runtime.state import SkillStatus
from skill_nodes.runtime.take_over import LOST_AFTER, Hand
from skill_nodes.viewing.inbox import Inbox

FOLLOW_FOR = 2.0
"""The arm follows the handle this long after it last moved, in s. A frozen page sends nothing."""
_NOBODY = "(none)"
_ENDINGS = {"Succeeded": DEMONSTRATED, "Failed": GIVEN_UP}


class Steering:
    """Turns drags and clicks into a `Hand` for one of `skills`.

    Args:
        on_steer: Told of each wish that only a simulation which moves can obey.
    """

    def __init__(
        self,
        server: viser.ViserServer,
        inbox: Inbox,
        skills: Sequence[Skill],
        on_steer: Callable[[], None],
    ) -> None:
        self._skills, self._on_steer = {skill.name: skill for skill in skills}, on_steer
        self._hand = Hand()
        self._running: SkillStatus | None = None
        self._driver: int | None = None
        self._held = False
        self._moved = self._refreshed = -math.inf

        gui = server.gui
        with gui.add_folder("Take over"):
            hint = "You drive this skill whenever it runs. Dragging the handle sets it too."
            self._choice: Any = gui.add_dropdown("Skill", [_NOBODY, *self._skills], hint=hint)
            self._grip = gui.add_button_group("Gripper", ["Open", "Close"], visible=False)
            self._end = gui.add_button_group("End as", list(_ENDINGS), visible=False)
        self._handle = server.scene.add_transform_controls(
            "/handle", scale=0.16, line_width=4, depth_test=False, visible=False
        )
        self._choice.on_update(inbox.callback(self._on_choice))
        self._grip.on_click(inbox.callback(self._on_grip))
        self._end.on_click(inbox.callback(self._on_end))

        @self._handle.on_update
        async def _(event: Any) -> None:
            # Read at once: by the time of its turn, the handle may have been put back on the tool.
            pose = tuple(map(float, (*event.target.position, *event.target.wxyz)))
            inbox.put(self._on_drag, event, pose)

    def hand(self, statuses: Sequence[SkillStatus], tool_pose: Sequence[float]) -> Hand:
        """Bring the controls up to date, and return what the person wants now."""
        now = time.monotonic()
        if self._hand.take_over and now - self._refreshed > LOST_AFTER:
            self._let_go()  # After such a stall, the skill has given this page up.
        self._refreshed = now
        running = (each for each in statuses if each.name in self._skills and each.outcome is None)
        self._running = next(running, None)
        take_over = self._running.take_over if self._running else 0
        if take_over != self._hand.take_over:
            # A drag that began a take-over goes on into it. Nothing else outlives one.
            pose = () if self._hand.take_over else self._hand.tool_pose
            self._hand = Hand(self._hand.skill, take_over, pose)
        if now - self._moved > FOLLOW_FOR:
            self._hand = self._hand._replace(tool_pose=())
        driven = self._skills[self._running.name] if self._running and take_over else None
        self._end.visible = driven is not None
        self._grip.visible = driven is not None and "gripper" in driven.groups
        self._handle.visible = self._running is not None
        if self._running and tool_pose and not (self._held or self._hand.tool_pose):
            self._handle.position, self._handle.wxyz = tool_pose[:3], tool_pose[3:]  # type: ignore[assignment]
        return self._hand._replace(heard=now)

    def on_leave(self, client: int, anyone_left: bool) -> None:
        if client == self._driver or not anyone_left:
            self._let_go()

    def _let_go(self) -> None:
        self._hand = Hand(take_over=self._hand.take_over, outcome=LOST)
        self._choice.value, self._driver, self._held = _NOBODY, None, False

    def _on_choice(self, event: Any) -> None:
        if event.client_id is not None:  # Otherwise the change is our own.
            chosen = self._choice.value
            self._ask(event, skill="" if chosen == _NOBODY else chosen, tool_pose=())

    def _on_drag(self, event: Any, pose: tuple[float, ...]) -> None:
        self._held = event.phase != "end"
        if event.phase == "update" and self._running and math.isfinite(sum(pose)):
            self._ask(event, skill=self._running.name, tool_pose=pose)
            self._choice.value, self._moved = self._running.name, time.monotonic()

    def _on_grip(self, event: Any) -> None:
        if self._hand.take_over:
            self._ask(event, gripper=float(self._grip.value == "Close"))

    def _on_end(self, event: Any) -> None:
        if self._hand.take_over:
            self._ask(event, outcome=_ENDINGS[self._end.value])

    def _ask(self, event: Any, **wishes: Any) -> None:
        self._hand, self._driver = self._hand._replace(**wishes), event.client_id
        if self._running and (self._hand.take_over or self._hand.skill == self._running.name):
            self._on_steer()
