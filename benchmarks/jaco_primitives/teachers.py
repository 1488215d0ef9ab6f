"""Scripted primitives. Each is a function of the present state alone, so a network can copy it."""

from types import SimpleNamespace

import numpy as np

from benchmarks.jaco_primitives.arm import (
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
AT_CUBE, AT_BALL = 0.53, 0.37
"""The angle at which the fingers touch, in rad."""


class Teacher:
    """Called for the actions of every simulation of `task`.

    Args:
        settings: In place of the tuned ones; each is `[count, size]`.

    Attributes:
        tuned: Each setting's value, and how widely `tuning` searches around it.
    """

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
        path = angles_for(place + self.set.offset + velocity * swing, wrist)
        angles, speeds, accelerations = motion(path)
        return self.arm.towards(angles, rate, speeds) + accelerations.clip(-400, 400)


class Pick(Teacher):
    task_type = jaco.Pick
    tuned = {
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
    tuned = {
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
    tuned = {
        "wrist": ([-0.658, 1.529, -1.31], 0.1),
        "offset": ([-0.001, -0.004, -0.002], 0.003),
        "hover": (0.077, 0.01),
        "funnel": (0.07, 0.01),
        "rate": (25.739, 2),
        "squeeze": (0.251, 0.03),
        "thrust": (58.824, 5),
        "apex": (2.061, 0.06),
        "drift": ([0.025, -0.112], 0.06),
        "open_from": (0.278, 0.03),
        "leave_from": (0.484, 0.02),
        "retreat": (0.088, 0.03),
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
        wanted = np.hstack([(SPOT - self.position[:, :2]) / 1.1 + tuned.drift, rise])
        return arm.pushing(wanted, tuned.wrist, 70, tuned.thrust)

    def miss(self):
        climb, height = self.velocity[:, 2], self.position[:, 2]
        apex = height + climb**2 / (2 * 9.81)
        wait = (climb + np.sqrt(2 * 9.81 * (apex - 0.7).clip(min=0))) / 9.81
        landing = self.position[:, :2] + self.velocity[:, :2] * wait[:, None]
        errors = np.column_stack([landing - SPOT, apex - 2])
        return norm(errors)[:, 0]


class Hit(Teacher):
    task_type = jaco.Hit
    tuned = {
        "wrist": ([-1.851, 2.376, 1.379], 0.25),
        "wrist_by_x": ([0.825, 0.164, -0.177], 0.8),
        "wrist_by_y": ([-0.235, -1.746, 0.36], 0.8),
        "height": (0.955, 0.02),
        "height_by_place": ([-0.136, -0.275], 0.1),
        "offset": ([-0.036, 0.02, 0.006], 0.01),
        "velocity": ([-2.478, 5.22, 5.325], 0.5),
        "follow": (52.807, 12),
        "sent": (9.074, 0.7),
        "velocity_by_x": ([0.292, -2.137, -1.993], 1.5),
        "velocity_by_y": ([-3.021, -1.173, 2.251], 1.5),
        "swing": (0.068, 0.01),
        "rate": (22.325, 3),
    }

    def __call__(self):
        arm, tuned = self.arm, self.set
        x, y = np.hsplit((self.position[:, :2] - SPOT).clip(-0.2, 0.2), 2)
        wrist = tuned.wrist + x * tuned.wrist_by_x + y * tuned.wrist_by_y
        velocity = tuned.velocity + x * tuned.velocity_by_x + y * tuned.velocity_by_y
        height = tuned.height + x * tuned.height_by_place[:, :1] + y * tuned.height_by_place[:, 1:]
        striking = self.meet(height, wrist, velocity, tuned.rate)
        resting = arm.towards(angles_for(np.array([0.35, 0.35, 0.9]), tuned.wrist), 12)
        following = arm.pushing(velocity, wrist, tuned.follow, 150).clip(-1500, 1500)
        speed = self.velocity[:, 1:2] + self.velocity[:, 2:] + 4.4
        struck = ramp(self.velocity[:, 1:2], 0.2, 1.0)
        sent = ramp(speed, tuned.sent, tuned.sent + 2)
        gone = ramp(norm(self.position - grasp_point(arm.angles)), 0.05, 0.1)
        after = blend(following, resting, np.maximum(sent, gone))
        return arm.actions(blend(striking, after, struck), 0)

    def miss(self):
        times = np.arange(0, 1, 0.01)[:, None, None]
        flight = self.position + self.velocity * times + GRAVITY * times**2 / 2
        return norm(flight - TARGET).min(0)[:, 0]


TEACHERS = {"pick": Pick, "catch": Catch, "toss": Toss, "hit": Hit}
