"""Whether a world has the sensors that a procedure needs, and what to do if it lacks one."""

from collections.abc import Callable, Set
from difflib import get_close_matches

from msgspec.structs import replace

from skill_nodes.errors import InputError
from skill_nodes.options.observation_spec import Types
from skill_nodes.options.requests import DEPTH, IMAGE, ON_REQUEST, is_camera_reading
from skill_nodes.options.sensor import require_alike
from skill_nodes.options.spec import WorldSpec
from skill_nodes.robots.hardware.sensor_sections import EXAMPLES


def on_hardware(world: WorldSpec, requested: Set[str], simulated: Types) -> WorldSpec:
    """`world`, which must have the sensors `requested`, and what only a simulation has."""
    for name in sorted((requested & set(ON_REQUEST)) - world.types.keys()):
        raise InputError(
            f"the procedure needs {name!r}; add `sensors: {{{name}: {EXAMPLES[name]}}}` to the "
            "hardware profile"
        )
    withheld = dict(world.withheld)
    for name, kind in simulated.items():
        if name in world.types:
            require_alike(name, world.types[name], kind)
        elif kind.privileged:
            withheld[name] = kind
    return replace(world, withheld=withheld)


def with_cure(error: InputError, simulated: Types, declared: Callable[[], Types]) -> InputError:
    """`error` with a cure, if it is about a sensor that an arm's world lacks.

    Args:
        simulated: On hardware, the task's sensors.
        declared: Gives the task's sensors, which may take building its scene.
    """
    name = error.trail[-1] if error.trail else ""
    if f"unknown observation {name!r}" not in str(error):
        return error
    if name in simulated and not simulated[name].privileged:
        cure = f"add `sensors: {{{name}: {{topic: TOPIC}}}}` to the hardware profile"
    elif name.endswith((IMAGE, DEPTH)):
        cameras = [n for n, kind in declared().items() if is_camera_reading(n, kind)]
        given = f"the task's cameras give {', '.join(cameras)}"
        cure = given if cameras else "the task declares no `camera`"
    elif name not in ON_REQUEST and get_close_matches(name, (*ON_REQUEST, "force"), cutoff=0.7):
        cure = f"an arm also has {' and '.join(ON_REQUEST)}"
    else:
        return error
    return InputError(f"{error}; {cure}", error.trail)
