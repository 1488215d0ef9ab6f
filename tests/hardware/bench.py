"""The bridge's arm wired straight to the stand-in, on the clock of the physics."""

import numpy as np

from skill_nodes.options.world import World
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.robots.hardware.real_arm import RealArm
from skill_nodes.sim.stand_in import DelayLine, Flaws, StandIn


class Bench(World):
    """
    Attributes:
        sent: Every command that left the bridge.
        deaf, mute: Make the stand-in ignore commands, or report nothing.
    """

    def __init__(self, hardware, flaws=None, dry_run=False):
        self.spec = hardware.world_spec()
        self.hardware, self.flaws, self.dry_run = hardware, flaws or Flaws(), dry_run
        self.world = load_procedure("pick_place").make_world(hardware.robot)
        self.deaf = self.mute = False

    def reset(self, seed):
        self.stand_in = StandIn(self.hardware, self.world, self.flaws, seed)
        self.arm = RealArm(self.hardware, self, self.dry_run, lambda: self.now)
        rng = np.random.default_rng(seed)
        self.inward, self.outward = DelayLine(self.flaws, rng), DelayLine(self.flaws, rng)
        self.sent = []
        return self.run({}, ticks=5)

    def step(self, command):
        self.coast(1 / self.spec.rate)
        self.arm.sense()
        return self.arm.step(command)

    def run(self, command, ticks):
        return [self.step(command) for _ in range(ticks)][-1]

    def coast(self, seconds):
        """Let time pass with no tick of the bridge."""
        for _ in range(round(seconds / 0.01)):
            for _ in range(2):
                for obey, *command in self.inward.due(self.now):
                    if not self.deaf:
                        obey(*command)
                self.stand_in.step()
            poses = {name: self.stand_in.pose(name) for name in self.hardware.objects}
            if not self.mute:
                self.outward.put((self.now, self.stand_in.joint_states(), poses), self.now)

    def verdict(self):
        return self.world.verdict()

    @property
    def now(self):
        return self.world.data.time

    @property
    def speed(self):
        return np.abs(self.world.data.qvel[: len(self.hardware.arm.joints)]).max()

    def read(self, sensors):
        for stamp, states, poses in self.outward.due(self.now):
            for state in states:
                sensors.hear_joints(*state, stamp, self.now)
            for name, pose in poses.items():
                sensors.hear_pose(name, self.hardware.base_frame, pose, stamp, self.now)

    def problem(self):
        return None

    def follow(self, group, joints, points):
        self._send(self.stand_in.follow, group, joints, points)

    def forward(self, group, values):
        self._send(self.stand_in.forward, group, values)

    def _send(self, obey, group, *command):
        self.sent.append(group)
        self.inward.put((obey, group, *command), self.now)
