"""The ROS side of a real arm: the topics, services and actions of its driver."""

from importlib.util import find_spec

from skill_nodes.errors import InputError

_DRIVER_PACKAGES = ("control_msgs", "controller_manager_msgs", "tf2_msgs")


def require_driver_types() -> None:
    """Stop unless the message packages that drivers speak are installed. Call it before importing
    the modules here: a minimal system ROS 2 lacks them.
    """
    if missing := [name for name in _DRIVER_PACKAGES if find_spec(name) is None]:
        debs = " ".join(f"ros-$ROS_DISTRO-{name.replace('_', '-')}" for name in missing)
        raise InputError(
            f"a real arm needs {', '.join(missing)}; with a system ROS 2, run `apt install {debs}`"
            '; with the wheels, run `pip install ".[ros]"` in the skill-nodes checkout again'
        )
