"""The live page's controls of the simulation and its episodes."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import viser

from skill_nodes.runtime.pacing import Pace
from skill_nodes.viewing.inbox import Inbox

SPEEDS = {"0.1x": 0.1, "0.25x": 0.25, "1x": 1.0, "4x": 4.0, "unlimited": math.inf}
_MAX_SEED = 2**53


class Request(NamedTuple):
    """A press of "start", "reset" or "stop", with the seed that was shown then."""

    button: str
    seed: int = 0


class Controls:
    """Tells `on_request` of each press that is to be obeyed.

    Args:
        serving: The page starts episodes itself. Otherwise a `run` does, and Stop ends that run.

    Attributes:
        stopped: Whether Stop has ended the run.
    """

    def __init__(
        self,
        gui: viser.GuiApi,
        inbox: Inbox,
        on_request: Callable[[Request], None],
        *,
        realtime: bool,
        serving: bool,
    ) -> None:
        self.paused = self.stopped = False
        self._steps = 0
        self._serving, self._on_request = serving, on_request
        self._pause = gui.add_button("Pause")
        self._pause.on_click(inbox.callback(lambda _: self.set_paused(not self.paused)))
        gui.add_button("Step").on_click(inbox.callback(self._on_step))
        self._speed: Any = gui.add_dropdown(
            "Speed", list(SPEEDS), initial_value="1x", visible=not realtime
        )
        # As text, because a field for numbers drops the point of "3.7" and reads 37.
        self._seed = gui.add_text("Seed", "0", visible=serving)
        self._start = gui.add_button("Start", visible=serving)
        self._start.on_click(inbox.callback(lambda _: self._on_press("start")))
        ending = gui.add_button_group("Episode", ["Reset", "Stop"])

        @ending.on_click
        async def _(event: Any) -> None:
            # Read at once: by the time of its turn, the other button may have been pressed.
            inbox.put(self._on_press, ending.value.lower())

    @property
    def pace(self) -> Pace:
        return Pace(0.0 if self.paused else SPEEDS[self._speed.value], self._steps)

    def refresh(self, busy: bool) -> str:
        """Disable Start if it cannot work, and return why."""
        reason = ""
        if self._typed_seed() is None:
            reason = f"Start and Reset need a seed that is a whole number from 0 to {_MAX_SEED}."
        elif busy and self._serving:
            reason = "An episode is running. Stop or reset it to start another."
        self._start.disabled = bool(reason)
        return reason

    def set_paused(self, paused: bool) -> None:
        self.paused, self._pause.label = paused, "Resume" if paused else "Pause"

    def let_go(self) -> None:
        """End a pause or slow motion."""
        self.set_paused(False)
        self._speed.value = max(self._speed.value, "1x", key=SPEEDS.__getitem__)

    def _typed_seed(self) -> int | None:
        text = self._seed.value.strip()
        return int(text) if re.fullmatch("[0-9]{1,16}", text) and int(text) <= _MAX_SEED else None

    def _on_press(self, button: str) -> None:
        seed = 0 if button == "stop" else self._typed_seed()
        if seed is not None and not self.stopped:
            self.stopped = button == "stop" and not self._serving
            self._on_request(Request(button, seed))

    def _on_step(self, _: Any) -> None:
        self._steps += self.paused
        self.set_paused(True)
