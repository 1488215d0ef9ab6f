"""The rule for every stored format: older versions open, and newer ones are refused."""

from skill_nodes.errors import InputError


def require_readable(what: object, version: object, newest: int) -> None:
    """Stop unless `version`, which `what` states, is from 1 up to this release's `newest`."""
    if type(version) is not int or version < 1:
        raise InputError(f"{what} is damaged: {version!r} is no format version; copy it again")
    if version > newest:
        raise InputError(
            f"{what} has format version {version}, but this release reads up to {newest}; "
            "upgrade skill-nodes"
        )
