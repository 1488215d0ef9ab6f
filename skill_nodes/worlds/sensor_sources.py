"""Finds what gives the readings of each sensor that a task or an arm's profile declares."""

import ast
import inspect
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

import mujoco
from msgspec.structs import replace
from numpy.typing import ArrayLike

from skill_nodes.errors import InputError, within
from skill_nodes.options.observation_spec import ObservationSpec, one_unit
from skill_nodes.options.own_code import Code
from skill_nodes.options.sensor import SimulatedSensor, sensors_of
from skill_nodes.options.syntax import FIRST_ARGUMENT, source_of
from skill_nodes.robots.profile import BASE_FRAME, Profile
from skill_nodes.worlds.lens import Lens
from skill_nodes.worlds.mujoco_sensors import native_type
from skill_nodes.worlds.task import Task
from skill_nodes.yaml_files.builder import import_named


class SensorSource(NamedTuple):
    """A sensor in a compiled scene.

    Attributes:
        title: Names it in errors.
        read: Is given the task and MuJoCo's data. For a camera, what its frames are taken with.
    """

    title: str
    type: ObservationSpec
    read: Callable[[Any, mujoco.MjData], ArrayLike] | Lens


def declared_sensors(profile: Profile, task: Task) -> dict[str, SimulatedSensor]:
    own, tasks = profile.sensors.declared, sensors_of(type(task))
    if both := own.keys() & tasks.keys():
        raise InputError(f"the {profile.name} and the task both have a sensor {min(both)!r}")
    return {**own, **tasks}


def sensor_sources(model: mujoco.MjModel, profile: Profile, task: Task) -> dict[str, SensorSource]:
    sources = {}
    for name, sensor in declared_sensors(profile, task).items():
        owner = profile.name if name in profile.sensors.declared else f"task {type(task).__name__}"
        title = f"{owner}: sensor {name!r}"
        try:
            sensor.require_source()
            if sensor.camera:
                read = Lens(name.rpartition("_")[0], sensor.camera, model, task.objects)
                view = read.calibration.field_of_view
                kind = replace(sensor.stated_type(), origin=read.origin, field_of_view=view)
            elif sensor.mujoco:
                kind, read = _native(sensor, model)
            else:
                kind, read = _computed(sensor, type(task))
        except InputError as error:
            raise within(title, error) from error
        origin = sensor.code_version or kind.origin
        kind = replace(kind, privileged=sensor.privileged, origin=origin)
        sources[name] = SensorSource(title, kind, read)
    return sources


def _native(sensor: SimulatedSensor, model: mujoco.MjModel) -> tuple[ObservationSpec, Any]:
    own, first = native_type(model, sensor.mujoco), model.sensor(sensor.mujoco).adr[0]
    stated, unit = sensor.stated_type(), one_unit(sensor.unit)
    wrong = {
        "size": (own.size, sensor.shape and stated.size),
        "unit": (own.unit, unit),
        # Any other name is taken as the one that the real sensor's frame has.
        "frame": (own.frame, sensor.frame in (BASE_FRAME, "tool") and sensor.frame),
    }
    for part, (known, said) in wrong.items():
        if known and said and known != said:
            raise InputError(f"MuJoCo gives it the {part} {known!r}, not {said!r}; leave that out")
    kind = replace(
        own,
        shape=sensor.shape or own.shape,
        dtype=sensor.dtype,
        rate=sensor.rate,
        unit=unit or own.unit,
        frame=sensor.frame or own.frame,
        names=sensor.names or own.names * (len(sensor.shape) < 2),
    )
    return kind, lambda _, data: data.sensordata[first : first + kind.size].reshape(kind.shape)


def _computed(sensor: SimulatedSensor, task: type) -> tuple[ObservationSpec, Any]:
    method, kind = sensor.function, sensor.stated_type()
    if callable(method):
        code = Code(partial(method, *_members_used(method, task)))
        return replace(kind, origin=code.version), method
    function = import_named(str(method))
    return replace(kind, origin=Code(function).version), lambda _, data: function(data)


def _members_used(method: Any, task: type) -> list[Any]:
    """The constants and methods that it reaches through `self`. The rest of a task may change."""
    used, names = [method], set[str]()
    for member in used:
        function = getattr(member, "fget", member)
        source = source_of(function) if isinstance(function, FunctionType) else None
        for node in ast.walk(source[1]) if source else ():
            match node:
                case ast.Attribute(ast.Name(holder), name) if holder == FIRST_ARGUMENT:
                    if name not in names and hasattr(task, name):
                        used.append(inspect.getattr_static(task, name))
                    names.add(name)
    return used[1:]
