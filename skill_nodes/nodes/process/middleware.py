"""Checks the choice of middleware. Importing rclpy with a wrong one ends the process at once."""

import ctypes
import os
from importlib.util import find_spec

from skill_nodes.errors import InputError


def require_middleware() -> None:
    """Stop unless the one that `RMW_IMPLEMENTATION` names is installed."""
    name = os.environ.get("RMW_IMPLEMENTATION")
    if not name or find_spec("rclpy") is None:
        return
    try:
        ctypes.CDLL(f"lib{name}.so")
    except OSError as error:
        raise InputError(
            f"RMW_IMPLEMENTATION names {name!r}, which cannot be loaded ({error}); "
            "install that middleware, or unset RMW_IMPLEMENTATION to use Fast DDS"
        ) from error
