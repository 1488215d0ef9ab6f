"""Cheaper and more forgiving versions of the primitives' tasks, to learn a gait in."""

import mujoco
import numpy as np

from skill_nodes.sim import walker
from skill_nodes.sim.walker.obstacles import CEILING, CURB
from skill_nodes.skills.walker import obstacle_waves


def quick(task):
    """`task` at a fifth of the cost: half as many physics steps, of a one-stage integrator."""

    class Quick(task):
        frame_skip = 2

        def build(self):
            scene = super().build()
            scene.option.timestep = 0.004
            scene.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
            return scene

    return Quick


class _Shaped:
    """Pays for keeping clear of the obstacle, which failing alone teaches far too slowly.

    Attributes:
        solid: Whether the obstacle can still be touched.
    """

    solid = False

    def build(self):
        scene = super().build()
        scene.body("obstacle_0").geoms[0].conaffinity = int(self.solid)
        return scene

    def judge(self, actions):
        rewards, failed = super().judge(actions)
        return rewards - self.intrusion_cost(), failed


class GhostCurb(_Shaped, walker.Jump):
    """Knees, heels and toes pay for their depth under a tent that is pitched over the curb."""

    max_steps = 500
    weight, slope, peak = 8, 1.0, CURB.top + 0.16

    def intrusion_cost(self):
        joints = self.sims.xanchor[:, [4, 5, 7, 8]]
        points = np.concatenate([joints, np.stack(self.feet, 1)], 1)
        away = abs(points[:, :, 0] - self.sims.mocap_pos[:, :1, 0]) - CURB.length / 2
        tent = self.peak - self.slope * (away - 0.1).clip(0)
        return self.weight * (tent - points[:, :, 2]).clip(0).sum(1)


class SteepGhostCurb(GhostCurb):
    weight, slope = 30, 1.5


class RecurringCurb(SteepGhostCurb):
    """Once passed, the curb comes up again 3 to 5 m ahead: three times the jumps for the steps."""

    max_steps = 1000
    FINISH = np.inf
    weight, run_out = 50, 0.8

    def judge(self, actions):
        judged, centres = super().judge(actions), self.sims.mocap_pos[:, 0, 0]
        passed = self.rear > centres + self.run_out
        # The step count serves as a random number.
        shift = passed * (self.run_out + 3 + 2 * (self.steps * 0.618 % 1))
        centres += shift
        self._edges[:, 0] += shift[:, None]
        self._finish_lines[:, 0] += shift
        self._foot_marks[passed] = self._torso_marks[passed] = 0
        return judged


class TimedCurb(RecurringCurb):
    """Adds the waves that the shipped procedures compute, and asks for more height."""

    weight, peak = 30, CURB.top + 0.3

    def observe(self):
        seen = super().observe()
        return {**seen, "waves": obstacle_waves(seen)}


class StrictCurb(TimedCurb):
    """Only what comes near the curb itself pays, and a fall is no cheap way out."""

    weight, slope, peak = 80, 4.0, CURB.top + 0.18

    def judge(self, actions):
        rewards, failed = super().judge(actions)
        return rewards - 500 * failed, failed


class WholeCurb(StrictCurb):
    """It stays until it is all but cleared, as the real one does."""

    run_out = 1.5


class TakeOff(WholeCurb):
    """A foot pays for standing within 1 m of the curb, from where the trailing leg cannot clear."""

    max_steps = 700
    weight = 40

    def intrusion_cost(self):
        heels = self.sims.xanchor[:, [5, 8]]
        down = np.minimum(heels, np.stack(self.feet, 1))[:, :, 2] < 0.1
        ahead = heels[:, :, 0] - self.sims.mocap_pos[:, :1, 0]
        lateness = (ahead + 1.05).clip(0, 0.8) * (ahead < 0.2)
        return super().intrusion_cost() + 50 * (down * lateness).sum(1)


class GhostCeiling(_Shaped, walker.Crawl):
    """The head pays for its height above a little under the ceiling, from the first step."""

    def intrusion_cost(self):
        head = self.height + 0.2 * abs(np.cos(self.qpos[:, 2]))
        return 10 * (head - (CEILING.bottom - 0.2)).clip(0) * self.x.clip(0, 1)


class ShapedCeiling(GhostCeiling):
    solid = True
