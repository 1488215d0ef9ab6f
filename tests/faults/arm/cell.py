"""A stack that drives the stand-in's Sawyer through the hardware bridge."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from skill_nodes.nodes.hardware.outlets import INTERFACES
from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.nodes.launching.graph import OnHardware, plan_nodes
from skill_nodes.nodes.process.environment import confine_to_localhost, open_to_network
from skill_nodes.robots.hardware import Hardware, load_hardware
from skill_nodes.robots.hardware.profile import SHIPPED
from tests.faults.arm.audit import REACTION, REST_SPEED, SETTLING, Absence, Claims
from tests.faults.arm.link import Link
from tests.faults.arm.turning import Move
from tests.faults.arm.witness import JOINTS, STEP, WitnessPlan
from tests.faults.bed import Bed, Goal, running

DRIVER = "stand_in"
DRIVER_TIMEOUT = 0.1
"""The `arm.timeout` of velocity mode, in s."""
SKILLS = ("first", "second")
ALL_JOINTS = tuple(range(JOINTS))
_RECOIL = 1.0
"""How long an upset can still shake the arm after its cause has gone, in s."""

_BASES_CENTRE = -0.3


class Setup(NamedTuple):
    """The arm's `mode`, the name of a procedure file, and the nodes on the far side of a `Link`."""

    mode: str = "trajectory"
    procedure: str = "in_turn"
    far: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ", ".join([self.mode, self.procedure, *(f"{node} far" for node in self.far)])


class Cell(Bed):
    """Keeps the `claims` that an audit needs, and reads the log of the physics.

    Attributes:
        commander: Publishes on the arm controller's topic, as another program would.
    """

    def __init__(
        self, client: StackClient, setup: Setup, hardware: Hardware, log: Path, link: Link | None
    ) -> None:
        self.setup, self.hardware, self.link = setup, hardware, link
        self.claims = Claims()
        self._log, self._steps = log, np.zeros(0, STEP)
        self._read = 0
        arm = hardware.arm
        self.commander = client.node.create_publisher(INTERFACES[arm.mode], arm.topic, 1)
        super().__init__(client)
        self.until(lambda: len(self.steps()), "the driver")

    def steps(self) -> np.ndarray:
        """The log since `forget`."""
        count = (self._log.stat().st_size - self._read) // STEP.itemsize
        if count:
            new = np.fromfile(self._log, STEP, count, offset=self._read)
            self._steps, self._read = np.concatenate([self._steps, new]), self._read + new.nbytes
        return self._steps

    def forget(self) -> None:
        super().forget()
        self.claims, self._steps = Claims(), self.steps()[-1:]

    def position(self, joint: int) -> float:
        return float(self.steps()["position"][-1, joint])

    def homewards(self, joint: int, speed: float, distance: float) -> Move:
        """A move towards the joint's home and maybe past it, so that the arm never wanders off."""
        # The base's own home is near the workspace's edge, where a move could never finish.
        home = self.hardware.profile.joints[joint].home if joint else _BASES_CENTRE
        return Move(joint, speed if self.position(joint) < home else -speed, distance)

    def until_moving(self, goal: Goal) -> None:
        """Or until it has ended."""
        joints = [move.joint for move in moves_of(goal)]

        def moving() -> bool:
            return np.abs(self.steps()["set_velocity"][:, joints]).max() > REST_SPEED

        self.until(lambda: goal.ended or moving(), "the arm to move")

    def until_still(self) -> None:
        """Until the arm has been seen to rest for as long as a command needs to show."""
        began = time.monotonic()

        def still() -> bool:
            steps = self.steps()
            now = steps["time"][-1]
            recent = steps[steps["time"] > now - REACTION]
            speeds = np.abs([recent["velocity"], recent["set_velocity"]])
            return now > began + SETTLING and speeds.max() < REST_SPEED

        self.until(still, "the arm to rest")

    def absent(self, cause: str, joints: Sequence[int], notice: float = 0.0) -> Absence:
        """From now on, nobody may command `joints`."""
        self.claims.absences.append(Absence(cause, joints, time.monotonic(), notice=notice))
        return self.claims.absences[-1]

    @contextmanager
    def absence(self, cause: str, joints: Sequence[int], notice: float = 0.0) -> Iterator[None]:
        """Meanwhile, nobody may command `joints`."""
        absence = self.absent(cause, joints, notice)
        yield
        absence.until = time.monotonic()

    @contextmanager
    def upset(self) -> Iterator[None]:
        """Meanwhile, the controller does not get the bridge's commands alone and on time."""
        began = time.monotonic()
        yield
        self.claims.upsets.append((began, time.monotonic() + _RECOIL))

    def deactivate(self, controller: str) -> None:
        """An empty name makes all controllers active again."""
        inactive = Parameter("inactive", value=controller).to_parameter_msg()
        self.call(SetParameters, f"{DRIVER}/set_parameters", parameters=[inactive])


def moves_of(goal: Goal) -> list[Move]:
    """Those that its server makes."""
    moves = [Move(*move) for move in goal.arguments["moves"]]
    return moves if goal.server == "sequencer" else [moves[SKILLS.index(goal.server)]]


@contextmanager
def open_cell(
    setup: Setup, folder: Path, patience: float, seed: int = 0, profile: str | None = None
) -> Iterator[Cell]:
    """All files go into `folder`. `profile` is the text of a hardware profile for the Sawyer."""
    log, path = folder / "physics.log", folder / "hardware.yaml"
    log.touch()
    profile = profile or (SHIPPED / "sawyer.yaml").read_text()
    if setup.mode == "velocity":
        profile = profile.replace(
            "mode: trajectory\n  topic: arm_controller/joint_trajectory",
            f"mode: velocity\n  topic: arm_controller/commands\n  timeout: {DRIVER_TIMEOUT}",
        )
    path.write_text(profile)
    hardware = load_hardware(path=path)
    assert hardware.arm.mode == setup.mode

    procedure = Path(__file__).with_name(f"{setup.procedure}.yaml")
    plans = plan_nodes(procedure, record=folder / "bags" / "bag", hardware=OnHardware(path))
    shared = {"procedure": str(procedure), "hardware": str(path)}
    plans.append(WitnessPlan("stand_in_driver", DRIVER, {**shared, "log": str(log)}))
    confine_to_localhost()
    with ExitStack() as owned:
        link = owned.enter_context(closing(Link(seed))) if setup.far else None
        if link:  # The only subnet here is the link.
            os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
            open_to_network()

        def prefix(node: str) -> list[str]:
            return ["env", f"ROS_HOME={folder}", *(link.far if node in setup.far else ())]

        client = owned.enter_context(running(plans, patience, prefix))
        yield Cell(client, setup, hardware, log, link)
