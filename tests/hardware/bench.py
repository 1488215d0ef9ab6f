"""The bridge's arm wired straight to the stand-in, on the clock of the physics."""

import math
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from skill_nodes.options.world import World
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.robots.hardware.clocks import Envelope
from skill_nodes.robots.hardware.latch import Latch
from skill_nodes.robots.hardware.live_sensors import LiveSensors
from skill_nodes.robots.hardware.real_arm import RealArm
from skill_nodes.worlds.physics_options import PHYSICS_STEP
from skill_nodes.worlds.stand_in import DelayLine, Flaws, StandIn


class Bench(World):
    """
    Attributes:
        sent: The group of every command that left the bridge.
        setpoints: The position of the arm's trajectory controller at every step of the physics.
        deaf, mute: Make the stand-in ignore commands, or report nothing.
        numb: Silence the force sensor.
        hidden: The objects that the tracker does not report.
        hold_up: The next command takes this long to build, in s.
        wraps: Report angles within ±π.
        tells_state: Whether the controller reports its own state.
        offset, pace: The driver's clock reads `offset + pace * now`.
        rival_is: What `rival` says.
    """

    def __init__(self, hardware, flaws=None, dry_run=False, task=None, **habits):
        if hardware.gripper:
            hardware = replace(hardware, gripper=replace(hardware.gripper, mode="position"))
        self.spec = hardware.world_spec()
        self.hardware, self.flaws, self.dry_run = hardware, flaws or Flaws(), dry_run
        procedure = load_procedure("pick_place")
        procedure.task = task or procedure.task
        self.world = procedure.make_world(hardware.robot, hardware.sensors.built_in, perfect=True)
        self.deaf = self.mute = self.numb = self.wraps = False
        self.hold_up, self.hidden = 0, ()
        self.tells_state, self.offset, self.pace, self.rival_is = True, 1.8e9, 1.0, None
        vars(self).update(habits)
        self._folder = tempfile.TemporaryDirectory()

    def reset(self, seed):
        self.stand_in = StandIn(self.hardware, self.world, self.flaws, seed, self.offset)
        self.sensors = LiveSensors(self.hardware)
        latch = Latch(Path(self._folder.name, "stop"))
        latch.reset()
        self.arm = RealArm(self.hardware, self, latch, self.dry_run, lambda: self.now)
        rng = np.random.default_rng(seed)
        self.inward, self.outward = (DelayLine(0, self.flaws.jitter, rng) for _ in range(2))
        self.sent, self.setpoints, self._sequence = [], [], count(1)
        self._warm_up = 15 if self.sensors.wrench else 5
        return self.run({}, ticks=self._warm_up)

    def step(self, command):
        self.coast(1 / self.spec.rate)
        self.arm.sense()
        observation = self.arm.step(command)
        self.trip, early = self.arm.trip, self._warm_up / self.spec.rate
        self.stamps = {name: stamp - early for name, stamp in self.arm.stamps.items()}
        return observation

    def run(self, command, ticks):
        return [self.step(command) for _ in range(ticks)][-1]

    def coast(self, seconds):
        """Let time pass with no tick of the bridge."""
        stand_in, by_trajectory = self.stand_in, self.hardware.arm.mode == "trajectory"
        for _ in range(round(seconds / (2 * PHYSICS_STEP))):
            for _ in range(2):
                for obey, *command in self.inward.due(self.now):
                    if not self.deaf:
                        obey(*command)
                stand_in.step(self.offset + self.pace * (self.now + PHYSICS_STEP))
                if by_trajectory:
                    self.setpoints.append(stand_in.setpoint.position)
            seen = [name for name in self.hardware.objects if name not in self.hidden]
            poses = {name: stand_in.pose(name) for name in seen}
            setpoint = stand_in.setpoint if by_trajectory and self.tells_state else None
            if not self.mute:
                states = [(*each, stand_in.efforts(each[0])) for each in stand_in.joint_states()]
                wrench = stand_in.wrench() if self.sensors.wrench and not self.numb else None
                report = self.now, stand_in.now, states, poses, setpoint, wrench
                self.outward.put(report, self.now)

    def verdict(self):
        return self.world.verdict()

    @property
    def now(self):
        return self.world.data.time

    @property
    def speed(self):
        return np.abs(self.world.data.qvel[: len(self.hardware.arm.joints)]).max()

    def update(self, in_use):
        sensors, scaling = self.sensors, self.stand_in.speed_scaling
        for departed, stamp, states, poses, setpoint, wrench in self.outward.due(self.now):
            envelope = Envelope("joint_states", stamp, stamp, departed)
            if setpoint:
                sensors.receive_controller(setpoint.position, setpoint.velocity, scaling, envelope)
            for names, positions, velocities, efforts in states:
                if self.wraps:
                    positions = [math.remainder(angle, math.tau) for angle in positions]
                numbered = envelope._replace(sequence=next(self._sequence))
                sensors.receive_joints(names, positions, velocities, numbered, efforts)
            if wrench:
                seen, frame, values = wrench
                sensors.receive_wrench(frame, values, envelope._replace(stamp=seen))
            for name, (seen, pose) in poses.items():
                frame = self.hardware.base_frame
                sensors.receive_pose(name, frame, pose, envelope._replace(stamp=seen))

    def problem(self):
        return None

    def rival(self, lent=False):
        return None if lent else self.rival_is

    def cancel_goals(self):
        return False

    def follow(self, points, start, deadline=math.inf):
        if self._misses(deadline):
            return False
        if self.wraps and not self.tells_state:  # Such a driver takes commands modulo a turn too.
            away = self.stand_in.setpoint.position - points[0].position
            turns = math.tau * np.round(away / math.tau)
            points = [point._replace(position=point.position + turns) for point in points]
        self._send(self.stand_in.follow, "arm", self.hardware.arm.joints, points, start)
        return True

    def forward(self, velocities, deadline):
        if self._misses(deadline):
            return False
        self._send(self.stand_in.forward, "arm", velocities)
        return True

    def grip(self, position):
        self._send(
            self.stand_in.forward, "gripper", np.full(len(self.hardware.finger_joints), position)
        )

    def withhold_grip(self):
        pass

    def _misses(self, deadline):
        self.coast(self.hold_up)
        self.hold_up = 0
        return self.now >= deadline

    def _send(self, obey, group, *command):
        self.sent.append(group)
        self.inward.put((obey, group, *command), self.now)
