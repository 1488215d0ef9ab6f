"""What can be found out about a running driver without a hardware profile."""

import msgspec

from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.robots.hardware.inspection import Endpoint
from skill_nodes.robots.hardware.sensor_sections import CameraCalibration


class Controller(msgspec.Struct, frozen=True):
    """One that a controller_manager lists.

    Attributes:
        node: Its fully qualified name, under which its topics lie.
        interfaces: Those that it commands, in its own order, as `joint/position` and the like.
    """

    node: str
    state: str
    interfaces: list[str]

    @property
    def joints(self) -> list[str]:
        return list(dict.fromkeys(name.rpartition("/")[0] for name in self.interfaces))


class Sighting(msgspec.Struct, frozen=True):
    """How often a joint or a pose came, in Hz, on which first-hand topic, and its last position."""

    topic: str
    rate: float
    position: float = 0.0


class WrenchSighting(msgspec.Struct, frozen=True):
    """How often a WrenchStamped came, in Hz, with its frame and its last force, in N."""

    topic: str
    rate: float
    frame: str
    force: float


class CameraSighting(msgspec.Struct, frozen=True):
    """How often an image came, in Hz, and what it held.

    Attributes:
        kind: Of a sensor that takes it. None if it cannot be read, and `complaint` says why.
        distorted: Its lens bends lines, which `calibration` does not describe.
    """

    topic: str
    rate: float
    kind: ObservationSpec | None
    complaint: str = ""
    noisy: bool = False
    calibration: CameraCalibration | None = None
    distorted: bool = False


class Scan(msgspec.Struct, frozen=True):
    """Every name is fully qualified.

    Attributes:
        joints: By name; one sighting for each topic that has it.
        urdfs: By topic.
        moving_frames: The child frames on `/tf`.
    """

    endpoints: list[Endpoint]
    controllers: list[Controller] = []
    joints: dict[str, list[Sighting]] = {}
    poses: list[Sighting] = []
    urdfs: dict[str, str] = {}
    moving_frames: list[str] = []
    wrenches: list[WrenchSighting] = []
    cameras: list[CameraSighting] = []
