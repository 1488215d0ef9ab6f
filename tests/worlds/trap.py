"""A procedure that diverges. Nodes load it, so it imports little."""

import mujoco

from skill_nodes import Procedure, Task, Verdict
from skill_nodes.options import Actuators, Sequence, Skill, Subtask
from skill_nodes.skills.motion import Constant


class Trap(Task):
    """Always achieved. With seed 2 or 3, a spring that is too stiff blows up after some ticks."""

    def build(self, scene):
        body = scene.worldbody.add_body(pos=(1, 1, 1), gravcomp=1)
        body.add_geom(size=(0.01, 0, 0), mass=1, contype=0, conaffinity=0)
        body.add_joint(name="button", type=mujoco.mjtJoint.mjJNT_SLIDE, stiffness=2e5)

    def reset(self, data, rng):
        data.joint("button").qpos = 1e-6 * (rng.random() < 0.3)

    def verdict(self, data):
        return Verdict(success=True)


def trapped():
    def waiting(name, group, steps):
        subtask = Subtask(action=Actuators([group]))
        return Skill(name, Constant(steps=steps), subtask, learnable=True)

    return Procedure(Sequence([waiting("first", "gripper", 2), waiting("wait", "arm", 15)]), Trap)
