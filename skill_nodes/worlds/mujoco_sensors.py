"""What MuJoCo's own sensors give, and how one gets from an arm's file into a scene."""

from collections.abc import Collection
from typing import Any

import mujoco

from skill_nodes.errors import unknown
from skill_nodes.options.meaning import digest
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.poses import POSE_NAMES
from skill_nodes.robots.loading.assembly import assemble
from skill_nodes.robots.parts import Assembly
from skill_nodes.robots.profile import BASE_FRAME, Profile

_KINDS_BY_UNIT = {
    "1": "ballquat framequat framexaxis frameyaxis framezaxis geomnormal insidesite",
    "m": "rangefinder tendonpos tendonlimitpos framepos subtreecom geomdist geomfromto",
    "m/s": "velocimeter tendonvel tendonlimitvel framelinvel subtreelinvel",
    "m/s^2": "accelerometer framelinacc",
    "rad": "jointpos jointlimitpos",
    "rad/s": "gyro jointvel jointlimitvel ballangvel frameangvel",
    "rad/s^2": "frameangacc",
    "N": "touch force tendonactfrc tendonlimitfrc",
    "N m": "torque jointactfrc jointlimitfrc",
    "N m s": "subtreeangmom",
    "J": "e_potential e_kinetic",
    "s": "clock",
    "px": "camprojection",
}
"""The others have several units, or one that depends on the model, as an actuator's does."""
_UNITS = {kind: unit for unit, kinds in _KINDS_BY_UNIT.items() for kind in kinds.split()}
_IF_SLIDING = {"rad": "m", "rad/s": "m/s", "N m": "N"}
_IN_OWN_FRAME = ("accelerometer", "velocimeter", "gyro", "force", "torque", "magnetometer")
_IN_WORLD_FRAME = ("frame", "subtree", "geomnormal", "geomfromto")
_SETTINGS = (
    *("name", "type", "objtype", "objname", "reftype", "refname", "datatype", "needstage", "dim"),
    *("intprm", "cutoff", "noise", "nsample", "interp", "delay", "interval"),
)


def carry_over(scene: mujoco.MjSpec, profile: Profile, names: Collection[str]) -> None:
    """Add those of `names` that the arm's file has. Its other sensors would only cost time."""
    missing = set(names) - {sensor.name for sensor in scene.sensors}
    if not missing:
        return
    own = assemble(profile.model)[0].sensors if isinstance(profile.model, Assembly) else []
    for sensor in own:
        if sensor.name in missing:
            missing.remove(sensor.name)
            scene.add_sensor(**{setting: getattr(sensor, setting) for setting in _SETTINGS})
    if missing:
        known = {sensor.name for sensor in (*scene.sensors, *own)} - {""}
        raise unknown("MuJoCo sensor", min(missing), sorted(known))


def native_type(model: mujoco.MjModel, name: str) -> ObservationSpec:
    """Of the sensor `name`, as far as its kind tells."""
    index = model.sensor(name).id
    kind = mujoco.mjtSensor(model.sensor_type[index]).name.removeprefix("mjSENS_").lower()
    subject = int(model.sensor_objtype[index]), int(model.sensor_objid[index])
    reference = int(model.sensor_reftype[index]), int(model.sensor_refid[index])
    size, unit, frame = int(model.sensor_dim[index]), _UNITS.get(kind, ""), ""
    slide = int(mujoco.mjtJoint.mjJNT_SLIDE)
    if kind.startswith("joint") and model.jnt_type[subject[1]] == slide:
        unit = _IF_SLIDING[unit]
    elif kind == "rangefinder" and model.sensor_intprm[index, 0] > 1:  # More than distances.
        unit = ""
    elif kind in _IN_OWN_FRAME:
        frame = _name(model, *subject)
    elif kind.startswith(_IN_WORLD_FRAME):
        has_own = kind.startswith("frame") and reference[1] >= 0
        frame = _name(model, *reference) if has_own else BASE_FRAME
    names = POSE_NAMES[3:] if kind.endswith("quat") else POSE_NAMES[:3] * bool(frame and size == 3)
    settings = [getattr(model, f"sensor_{each}")[index].tolist() for each in ("cutoff", "intprm")]
    origin = digest([kind, _place(model, *subject), _place(model, *reference), settings])
    return ObservationSpec((size,), unit=unit, frame=frame, names=names, origin=origin)


def _name(model: mujoco.MjModel, kind: int, index: int) -> str:
    return (index >= 0 and mujoco.mj_id2name(model, kind, index)) or ""


def _place(model: mujoco.MjModel, kind: int, index: int) -> list[Any]:
    """Its name and, for a site, where it sits. Machines differ in the last digits of that."""
    if kind != int(mujoco.mjtObj.mjOBJ_SITE) or index < 0:
        return [_name(model, kind, index)]
    site = model.site(index)
    numbers = [round(each, 5) + 0.0 for each in (*site.pos, *site.quat, *site.size)]
    return [model.body(site.bodyid[0]).name, *map(float, numbers)]
