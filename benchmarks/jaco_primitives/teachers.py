"""Scripted primitives. Each is a function of the present state alone, so a network can copy it."""

from types import SimpleNamespace
from typing import ClassVar

import numpy as np

from benchmarks.jaco_primitives.arm import (
    ELBOW_DOWN,
    ELBOW_UP,
    MOMENTS,
    Arm,
    angles_for,
    blend,
    grasp_point,
    motion,
    norm,
    ramp,
)
from skill_nodes.sim import jaco
from skill_nodes.sim.jaco.ball import SPOT
from skill_nodes.sim.jaco.scene import TARGET

GRAVITY = np.array([0, 0, -9.81])
UP = np.array([0, 0, 1])
BRISKEST = np.array([200, 200, 500, 1500, 1500, 1500])
"""About what the motors can do, in rad/s². Asking for more would upset the wrist."""
AT_CUBE, AT_BALL = 0.53, 0.37
"""The angle at which the fingers touch, in rad."""


class Teacher:
    """Called for the actions of every simulation of `task`.

    Args:
        settings: In place of the tuned ones; each is `[count, size]`.

    Attributes:
        tuned: Each setting's value, and how widely `tuning` searches around it.
    """

    elbow = ELBOW_UP
    settled = 70

    def __init__(self, task, settings=None):
        self.task, self.arm = task, Arm(task)
        tuned = {name: np.atleast_2d(value) for name, (value, _) in self.tuned.items()}
        self.set = SimpleNamespace(**(settings or tuned))
        self.position, self.velocity = task.qpos[:, 9:12], task.qvel[:, 9:12]

    def miss(self):
        """What tuning makes small, besides failures. It is asked after `settled` steps."""
        return norm(self.position - grasp_point(self.arm.angles))[:, 0]

    def grip(self, touching):
        """The thumb presses as hard as the two fingers opposite it together."""
        return touching + self.set.squeeze * [1, 0.5, 0.5]

    def reach(self, wrist, gap):
        """Come down on the object, hovering for as long as the hand is not in line with it."""
        astray = norm(gap[:, :2]) + 0.06 * norm(wrist - self.arm.angles[:, 3:])
        hover = self.set.hover * np.tanh((astray - 0.012).clip(min=0) / self.set.funnel)
        goal = angles_for(self.position + self.set.offset + hover * UP, wrist)
        return self.arm.towards(goal, self.set.rate * [1, 1, 1, 1.3, 1.3, 1.3])

    def meet(self, height, wrist, velocity, rate):
        """Pass through the falling object at `velocity`, as it comes down to `height`."""
        climb, above = self.velocity[:, 2:], self.position[:, 2:] - height
        wait = (climb + np.sqrt((climb**2 + 2 * 9.81 * above).clip(min=0))) / 9.81
        place = self.position + self.velocity * wait + GRAVITY * wait**2 / 2
        swing = self.set.swing * np.tanh((MOMENTS - wait) / self.set.swing)
        path = angles_for(place + self.set.offset + velocity * swing, wrist, self.elbow)
        angles, speeds, accelerations = motion(path)
        return self.arm.towards(angles, rate, speeds) + accelerations.clip(-400, 400)


class Pick(Teacher):
    task_type = jaco.Pick
    tuned: ClassVar = {
        "wrist": ([0.65, 0.64, -1.15], 0.1),
        "offset": ([0, 0, 0.007], 0.003),
        "hover": (0.2, 0.02),
        "funnel": (0.1, 0.01),
        "rate": (24, 2),
        "squeeze": (0.2, 0.03),
    }

    def __call__(self):
        arm = self.arm
        gap = self.position - grasp_point(arm.angles)
        wrist = self.set.wrist - self._yaw() * UP
        closing = ramp(norm(gap), 0.04, 0.02)
        gripped = ramp(arm.fingers @ [[0.5], [0.25], [0.25]], 0.42, 0.55) * ramp(
            norm(gap), 0.055, 0.04
        )
        holding = arm.towards(angles_for(np.array([0.55, 0.25, 0.33]), self.set.wrist), 16, 0, 0.3)
        accelerations = blend(self.reach(wrist, gap), holding, gripped)
        return arm.actions(accelerations, np.maximum(closing, gripped) * self.grip(AT_CUBE))

    def _yaw(self):
        """Of a cube that was knocked, whichever face is up, within 45 degrees."""
        w, x, y, z = self.task.qpos[:, 12:16].T
        first, second = w + 1j * z, x + 1j * y
        axes = first**2 + second**2, 1j * (first**2 - second**2), -2j * first * second
        return np.angle(sum(axis**4 for axis in axes))[:, None] / 4


class Catch(Teacher):
    task_type = jaco.Catch
    tuned: ClassVar = {
        "wrist": ([-2.473, 2.751, 1.603], 0.2),
        "height": (0.569, 0.03),
        "offset": ([-0.009, 0.02, -0.001], 0.01),
        "give": (0.15, 0.08),
        "swing": (0.092, 0.01),
        "rate": (27.058, 2),
        "close_from": (0.164, 0.03),
        "squeeze": (0.287, 0.04),
    }

    def __call__(self):
        arm, tuned = self.arm, self.set
        gap = norm(self.position - grasp_point(arm.angles))
        velocity = tuned.give * [1.05, -3.9, -4.0]
        meeting = self.meet(tuned.height, tuned.wrist, velocity, tuned.rate)
        hold = angles_for(np.array(self.task_type.hold_point), tuned.wrist)
        holding = arm.towards(hold, 12, 0, 0.4)
        accelerations = blend(meeting, holding, ramp(gap, 0.1, 0.05))
        closing = ramp(gap, tuned.close_from, tuned.close_from - 0.08)
        return arm.actions(accelerations, closing * self.grip(AT_CUBE))


class Toss(Teacher):
    task_type = jaco.Toss
    settled = 64
    tuned: ClassVar = {
        "wrist": ([-0.727, 1.63, -1.322], 0.1),
        "offset": ([-0.001, -0.005, -0.003], 0.003),
        "hover": (0.076, 0.01),
        "funnel": (0.072, 0.01),
        "rate": (27.708, 2),
        "squeeze": (0.259, 0.03),
        "thrust": (57.652, 5),
        "apex": (2.019, 0.06),
        "drift": ([-0.028, -0.116], 0.06),
        "centring": (19.79, 3),
        "late_centring": ([4.275, 3.815], 1.5),
        "open_from": (0.29, 0.03),
        "leave_from": (0.487, 0.02),
        "retreat": (0.068, 0.03),
    }

    def __call__(self):
        arm, tuned = self.arm, self.set
        height = self.position[:, 2:]
        gap = self.position - grasp_point(arm.angles)
        gripped = ramp(arm.fingers @ [[0.5], [0.25], [0.25]], 0.22, 0.36)
        gripped *= ramp(norm(gap), 0.045, 0.03)
        throwing = np.maximum(gripped, ramp(height, 0.05, 0.07))
        leaving = ramp(height, tuned.leave_from, tuned.leave_from + 0.08)
        rest = np.array([*SPOT, 0.42]) - tuned.retreat * [0.8, 0.6, 0]
        accelerations = blend(self.reach(tuned.wrist, gap), self._throw(), throwing)
        accelerations = blend(
            accelerations, arm.towards(angles_for(rest, tuned.wrist), 22), leaving
        )
        closing = np.maximum(ramp(norm(gap), 0.045, 0.02), throwing)
        closing *= ramp(height, tuned.open_from + 0.1, tuned.open_from)
        return arm.actions(accelerations, closing * self.grip(AT_BALL))

    def _throw(self):
        """Steer the hand onto the ball's free flight, so that it matters little when they part."""
        arm, tuned = self.arm, self.set
        rise = np.sqrt(2 * 9.81 * (tuned.apex - self.position[:, 2:]).clip(min=0))
        centring = blend(
            tuned.centring, tuned.late_centring, ramp(self.position[:, 2:], 0.15, 0.35)
        )
        wanted = np.hstack([centring * (SPOT - self.position[:, :2]) + tuned.drift, rise])
        return arm.pushing(wanted, tuned.wrist, 70, tuned.thrust)

    def miss(self):
        climb, height = self.velocity[:, 2], self.position[:, 2]
        apex = height + climb**2 / (2 * 9.81)
        wait = (climb + np.sqrt(2 * 9.81 * (apex - 0.7).clip(min=0))) / 9.81
        landing = self.position[:, :2] + self.velocity[:, :2] * wait[:, None]
        errors = np.column_stack([landing - SPOT, apex - 2])
        return norm(errors)[:, 0]


class Hit(Teacher):
    """Meets the ball with the open hand, elbow down as in a shot put, and follows through."""

    task_type = jaco.Hit
    elbow = ELBOW_DOWN
    settled = 62
    tuned: ClassVar = {
        "wrist": ([0.642, -0.365, -0.301], 0.15),
        "wrist_by_x": ([2.926, 2.114, -3.306], 0.3),
        "wrist_by_y": ([-1.35, 1.226, -2.001], 0.3),
        "height": (0.94, 0.015),
        "offset": ([0.033, -0.0, -0.021], 0.008),
        "flight": (0.369, 0.03),
        "boost": ([-1.534, -0.481, 0.479], 0.4),
        "boost_by_x": ([0.965, -0.583, -1.284], 1.0),
        "boost_by_y": ([1.759, -0.951, 0.263], 1.0),
        "swing": (0.075, 0.01),
        "rate": (26.133, 2),
        "follow": (50.551, 12),
        "correct": (1.083, 0.2),
        "sent": (0.841, 0.05),
        "rest": ([0.44, 0.329, 0.91], 0.04),
        "aim": ([-0.616, -1.214, -0.556], 0.3),
    }

    def __call__(self):
        arm, tuned = self.arm, self.set
        x, y = np.hsplit((self.position[:, :2] - SPOT).clip(-0.2, 0.2), 2)
        wrist = tuned.wrist + x * tuned.wrist_by_x + y * tuned.wrist_by_y
        start = np.hstack([self.position[:, :2], np.minimum(self.position[:, 2:], 1)])
        shot = (TARGET - start) / tuned.flight - GRAVITY * tuned.flight / 2
        boost = tuned.boost + x * tuned.boost_by_x + y * tuned.boost_by_y
        striking = self.meet(tuned.height, wrist, shot + boost, tuned.rate)
        # Until the elbow has turned over, lowering the shoulder drives the hand into the floor.
        striking[:, 1:2] -= 650 * ramp(arm.angles[:, 2:3], -2.4, 0)
        striking = striking.clip(-BRISKEST, BRISKEST)
        wanted = shot + tuned.aim + tuned.correct * (shot - self.velocity)
        following = arm.pushing(wanted, wrist, tuned.follow, 200, self.elbow).clip(-1000, 1000)
        resting = arm.towards(angles_for(tuned.rest + x * [1, 0, 0], wrist, self.elbow), 16)
        struck = ramp(self.velocity[:, 1:2], 0.2, 1.0)
        sent = ramp(self.velocity[:, 1:2] / shot[:, 1:2].clip(min=1), tuned.sent, tuned.sent + 0.15)
        gone = ramp(norm(self.position - grasp_point(arm.angles)), 0.04, 0.08)
        after = blend(following, resting, np.maximum(sent, gone))
        return arm.actions(blend(striking, after, struck), 0)

    def miss(self):
        times = np.arange(0, 1, 0.01)[:, None, None]
        flight = self.position + self.velocity * times + GRAVITY * times**2 / 2
        return norm(flight - TARGET).min(0)[:, 0]


TEACHERS = {"pick": Pick, "catch": Catch, "toss": Toss, "hit": Hit}
