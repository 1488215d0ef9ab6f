"""What a real arm needs of its driver. The nodes provide it over ROS."""

from collections.abc import Sequence
from typing import Protocol

from skill_nodes.options.compliant import Gains
from skill_nodes.options.spec import Array
from skill_nodes.robots.hardware.limits import Waypoint
from skill_nodes.robots.hardware.live_sensors import LiveSensors


class Driver(Protocol):
    """The way to an arm's sensors and controllers."""

    sensors: LiveSensors

    def update(self, in_use: bool) -> None:
        """Give `sensors` all that has arrived. `in_use` says whether a goal holds the arm."""

    def problem(self) -> str | None:
        """Why commands would not be obeyed."""

    def rival(self, lent: bool = False) -> str | None:
        """Who else commands the arm, as a reason not to. If it is `lent`, only stacks count."""

    def cancel_goals(self) -> bool:
        """Cancel all goals of the arm's controller, and tell whether it has any."""

    def follow(self, points: Sequence[Waypoint], start: float, deadline: float) -> bool:
        """Send the arm a trajectory that begins at the driver's time `start`; 0 is on arrival.

        Returns False, and sends nothing, if it is not ready by the monotonic time `deadline`.
        """

    def forward(self, velocities: Array, deadline: float) -> bool:
        """Send the arm joint velocities, with a `deadline` as for `follow`."""

    def comply(self, gains: Gains) -> bool:
        """Give `gains` to the arm's admittance controller. False until it has taken some."""

    def grip(self, position: float) -> None:
        """Send the fingers a position, in the driver's units."""

    def withhold_grip(self) -> None:
        """Do not send a position that still waits for its turn."""
