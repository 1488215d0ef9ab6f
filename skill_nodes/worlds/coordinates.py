"""The types of observations that are parts of MuJoCo's `qpos`, `qvel` and `qacc`."""

import mujoco

from skill_nodes.options.observation_spec import ObservationSpec, one_unit
from skill_nodes.options.poses import POSE_NAMES, POSE_UNITS

_PER_TIME = "", "/s", "/s^2"
_FREE_MOTION = dict(zip(("x", "y", "z", "rx", "ry", "rz"), ("m",) * 3 + ("rad",) * 3, strict=True))


def coordinates(
    model: mujoco.MjModel, derivative: int, part: slice = slice(None), frame: str = ""
) -> ObservationSpec:
    """Of `part` of the positions, or of their first or second `derivative`."""
    found: list[tuple[str, str]] = []
    for index, kind in enumerate(model.jnt_type):
        name = model.joint(index).name
        if kind == mujoco.mjtJoint.mjJNT_FREE:
            found += (
                _FREE_MOTION.items() if derivative else zip(POSE_NAMES, POSE_UNITS, strict=True)
            )
        elif kind == mujoco.mjtJoint.mjJNT_SLIDE:
            found.append((name or "xyz"[abs(model.jnt_axis[index]).argmax()], "m"))
        else:
            found.append((name, "rad"))
    names, units = zip(*found[part], strict=True)
    unit = one_unit(each + _PER_TIME[derivative] for each in units)
    return ObservationSpec((len(names),), unit=unit, frame=frame, names=names)
