"""The guarded move: a straight line that ends at the first touch."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options import Context, Observation, Option, Outcome, SkillSpec
from skill_nodes.options.cartesian import require_plausible_speed
from skill_nodes.options.force_conditions import Direction, unit_vector
from skill_nodes.options.poses import inverse, rotate
from skill_nodes.options.requests import TOOL_WRENCH
from skill_nodes.options.spec import size_of
from skill_nodes.skills.motion import TOOL_TWIST, TWIST, require

_LONGEST = 2.0
"""In m. A longer distance is most likely in mm."""
_USUAL_LAG = 0.3
"""A real arm's readings may be this far behind its commands, in s."""
_CATCH_UP = 4.0
"""In 1/s."""
_PATIENCE = 2.0
"""How long after it should have covered its distance the tool counts as held back, in s."""


@dataclass
class MoveUntilContact(Option):
    """Moves the tool in a straight line until something pushes back. It fails if nothing does.

    Needs the action space `cartesian` or `compliant`. It returns the `contact_pose`, the
    `contact_wrench`, and its `travel` in m.

    Attributes:
        frame: Of `direction`. The tool's is taken at the start.
        speed: In m/s.
        force: Against the motion, that counts as contact, in N.
        distance: The furthest that it goes, in m.
    """

    direction: Direction = "-z"
    frame: Literal["base", "tool"] = "base"
    speed: float = 0.002
    force: float = 5.0
    distance: float = 0.02
    sensors = (TOOL_WRENCH,)

    def __post_init__(self) -> None:
        require_choice("frame", self.frame, ("base", "tool"))
        self._direction = unit_vector("direction", self.direction)
        require_plausible_speed("speed", self.speed, False, ("speed",))
        if not self.force > 0:
            raise InputError("force must be above zero, in N", ("force",))
        if not 0 < self.distance <= _LONGEST:
            problem = f"distance must be above 0 and at most {_LONGEST:g} m, not {self.distance:g}"
            raise InputError(problem, ("distance",))

    def prepare(self, spec: SkillSpec) -> None:
        self._acts_in_tool_frame = spec.action.names == TOOL_TWIST
        require(spec, ["tool_pose"], TOOL_TWIST if self._acts_in_tool_frame else TWIST)
        size_of(TOOL_WRENCH, spec.observations, 6)
        self._fastest = spec.action.high[0]
        if not 0 < self.speed <= self._fastest:
            raise InputError(
                f"speed must be above 0 and at most the action's linear_speed of "
                f"{self._fastest:g} m/s, not {self.speed:g}",
                ("option", "speed"),
            )

    def start(self, observation: Observation, context: Context) -> None:
        self._context, pose = context, observation["tool_pose"]
        turned = rotate(pose.tolist()[3:], self._direction)
        self._axis = np.array(turned if self.frame == "tool" else self._direction)
        self._origin = pose[:3]

    def termination(self, observation: Observation) -> float:
        overdue = self._context.elapsed_seconds > self.distance / self.speed + _PATIENCE
        touched = self._resistance(observation) >= self.force
        return float(touched or overdue or self._travel(observation) >= self.distance)

    def act(self, observation: Observation) -> list[float]:
        # A simulated arm's servos give way, and would otherwise never build up the force.
        due = self.speed * (self._context.elapsed_seconds - _USUAL_LAG)
        speed = self.speed + _CATCH_UP * max(due - self._travel(observation), 0.0)
        velocity = (min(speed, 2 * self.speed, self._fastest) * self._axis).tolist()
        if self._acts_in_tool_frame:
            velocity = rotate(inverse(observation["tool_pose"].tolist()[3:]), velocity)
        return [*velocity, 0.0, 0.0, 0.0]

    def outcome(self, observation: Observation) -> Outcome:
        travel = self._travel(observation)
        if self._resistance(observation) >= self.force:
            return Outcome.success(
                f"it touched after {1000 * travel:.1f} mm",
                contact_pose=observation["tool_pose"],
                contact_wrench=observation[TOOL_WRENCH],
                travel=travel,
            )
        if travel >= self.distance:
            return Outcome.failure(f"it touched nothing within {self.distance:g} m", travel=travel)
        return Outcome.failure(
            f"it was held back after {1000 * travel:.1f} mm, by less than {self.force:g} N; "
            "check `max_force`, `speed` and the workspace",
            travel=travel,
        )

    def progress(self, observation: Observation) -> float:
        return self._travel(observation) / self.distance

    def _travel(self, observation: Observation) -> float:
        return float((observation["tool_pose"][:3] - self._origin) @ self._axis)

    def _resistance(self, observation: Observation) -> float:
        force = rotate(observation["tool_pose"].tolist()[3:], observation[TOOL_WRENCH].tolist()[:3])
        return -float(self._axis @ force)
