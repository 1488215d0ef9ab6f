"""The settings of the blind search."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SearchTuning:
    """In m, rad, s and N. The defaults are slow enough for an arm that answers 0.1 s late.

    Attributes:
        tilt: Of both edges of the tip, while the corner probes.
        hover: How far above the reported rim the corner starts to dip.
        baseline: Between the two touches that give the yaw.
        standoff: From the walls, while the plug turns to them.
        last_tilt, last_dip: The tilt after that, and how deep the corner then hangs.
        backoff: From the walls, as the plug stands up.
        lean: How far the fingers let the plug turn about x under the probing.
        gain: With which a glide closes in on its goal, in 1/s.
        tolerance: Within which it has arrived.
        speed: The fastest of a glide and of the push.
        dip_speed: Of the press down.
        search_speed: Of the first press against the walls.
        gauge_speed: Of the later ones.
        bearing_speed: Of a press that touches. Times the damping, it is the force.
        yaw_speed: The fastest that the walls turn the plug.
        floor_speed: Of the push, from `floor_margin` above the expected floor.
        touch_force: That counts as a touch.
        square_lever: The plug is square to walls that bear on it this near to its corner.
        seated_force: That counts as the floor.
        jam_force: That stops the push.
    """

    tilt: float = 0.15
    hover: float = 0.002
    baseline: float = 0.008
    standoff: float = 0.0007
    last_tilt: float = 0.07
    last_dip: float = 0.0008
    backoff: float = 0.00015
    lean: float = 0.0
    gain: float = 3.5
    tolerance: float = 0.0003
    speed: float = 0.015
    turn_acceleration: float = 0.5
    acceleration: float = 0.04
    dip_speed: float = 0.0015
    search_speed: float = 0.003
    gauge_speed: float = 0.0015
    bearing_speed: float = 0.00025
    yaw_speed: float = 0.03
    floor_speed: float = 0.001
    floor_margin: float = 0.0007
    touch_force: float = 0.5
    square_lever: float = 0.007
    seated_force: float = 2.0
    jam_force: float = 8.0


CAUTIOUS = {"jaco": SearchTuning(lean=0.04)}
"""For an arm in real time, where the defaults do not suit it."""
FASTEST = {
    "sawyer": SearchTuning(
        tilt=0.13,
        last_tilt=0.068,
        hover=0.0012,
        baseline=0.007,
        standoff=0.0005,
        last_dip=0.00066,
        backoff=0.00017,
        gain=13,
        tolerance=0.00024,
        speed=0.05,
        turn_acceleration=4,
        acceleration=0.18,
        dip_speed=0.0055,
        search_speed=0.01,
        gauge_speed=0.005,
        bearing_speed=0.00048,
        yaw_speed=0.086,
        floor_speed=0.0022,
        floor_margin=0.0007,
        touch_force=0.5,
        jam_force=15,
        square_lever=0.006,
    ),
    "jaco": SearchTuning(
        tilt=0.13,
        hover=0.0012,
        standoff=0.0006,
        last_dip=0.0007,
        lean=0.028,
        gain=10,
        speed=0.035,
        turn_acceleration=1.2,
        acceleration=0.15,
        last_tilt=0.055,
        tolerance=0.0002,
        dip_speed=0.0023,
        search_speed=0.006,
        gauge_speed=0.002,
        yaw_speed=0.03,
        floor_margin=0.0008,
        jam_force=9,
    ),
}
"""For an arm in lockstep. `python -m benchmarks.plug_tuning` searches on from them."""
