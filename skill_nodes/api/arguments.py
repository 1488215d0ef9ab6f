"""Defaults and checks of the functions' arguments. The command line imports it to start."""

import os
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from skill_nodes.errors import InputError, choose, describe

if TYPE_CHECKING:
    from skill_nodes.procedures.procedure import Procedure
    from skill_nodes.runtime.job import Job, View

StrPath: TypeAlias = str | os.PathLike[str]

RUNTIMES = ("ros", "local")
MEASURES = ("success", "score")
ALGORITHMS = ("bc", "dagger", "iql", "sac", "td3", "ddpg", "dqn", "ppo", "classifier")
MAX_COUNT = 10**9
MAX_SEED = 2**62
MAX_PORT = 65535
COMPARED_EPISODES = 200
FEWEST_COMPARED_EPISODES = 10
FIRST_COMPARED_SEED = 500_000
"""Far from the seeds that recordings begin with."""
MARGIN = 0.05


def misfit(name: str, expected: str, value: object) -> InputError:
    return InputError(f"{name} takes {expected}, not {value!r}")


def whole_number(name: str, value: Any, lowest: int, highest: int = MAX_COUNT) -> int:
    """It may be a NumPy integer, or a float such as 1e6."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or not lowest <= int(value) <= highest:
        raise misfit(name, f"a whole number from {lowest} to {highest}", value)
    return int(value)


def share(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise misfit(name, "a share from 0 to below 1", value)
    return float(value)


def flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise misfit(name, "True or False", value)
    return bool(value)


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise misfit(name, "a string", value)
    return value


def choice(name: str, value: object, choices: Iterable[str]) -> str:
    return choose(name, text(name, value), choices)


def mapping(name: str, value: object, example: str) -> Mapping[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise misfit(name, f"a dictionary such as {example}", value)
    return value


def name_or_file(name: str, value: object) -> str:
    given = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(given, str) or not given or "\0" in given:
        raise misfit(name, "a string that is not empty, or a Path", value)
    return given


def path(name: str, value: object) -> Path:
    try:
        expanded = Path(name_or_file(name, value)).expanduser()
        expanded.exists()  # Raises for a name that no file could have.
    except (OSError, RuntimeError) as error:
        raise InputError(f"{name} cannot be {value!r}: {describe(error)}") from error
    return expanded


def optional_path(name: str, value: object) -> Path | None:
    return None if value is None else path(name, value)


def paths(name: str, value: object) -> list[Path]:
    """From one path, several or None."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [path(name, each) for each in value]
    return [] if value is None else [path(name, value)]


def seeds(seed: object, episodes: object, fewest: int = 1) -> range:
    first = whole_number("seed", seed, 0, MAX_SEED)
    return range(first, first + whole_number("episodes", episodes, fewest))


def sweep(value: object) -> tuple[str, list[Any]]:
    """The setting's name and its values."""
    from skill_nodes.procedures.overrides import as_plain

    example = "{'noise.block_pose': [0, 0.002, 0.005]}"
    if len(named := mapping("sweep", value, example)) == 1:
        ((name, values),) = named.items()
        several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        if several and (listed := as_plain(list(values))):
            return name, listed
    raise misfit("sweep", f"one setting with its values, such as {example}", value)


def workers(count: object, ray: object) -> tuple[int | None, str | None]:
    from skill_nodes.runtime.workers.pool import MAX_WORKERS

    return (
        None if count is None else whole_number("workers", count, 1, MAX_WORKERS),
        None if ray is None else text("ray", ray),
    )


def runtime(asked: object, default: str, **local_only: object) -> str:
    """The runtime that was asked for, or that another argument needs, or else `default`."""
    chosen = None if asked is None else choice("runtime", asked, RUNTIMES)
    for name, value in local_only.items():
        if value:
            if chosen == "ros":
                raise InputError(f"--{name} runs the local runtime; leave out --runtime ros")
            return "local"
    return chosen or default


def view(wanted: object, port: object, serving: bool) -> "View | None":
    from skill_nodes.runtime.job import View

    if not flag("view", wanted):
        if port is not None:
            raise InputError("--port is for the live page; add --view")
        return None
    return View(View.port if port is None else whole_number("port", port, 0, MAX_PORT), serving)


def job(
    procedure: "StrPath | Procedure",
    robot: object,
    use: object = None,
    arguments: object = None,
    transitions: object = True,
    override: object = None,
) -> "Job":
    from skill_nodes.options.payload import as_payload
    from skill_nodes.procedures.overrides import as_typed
    from skill_nodes.procedures.procedure import Procedure
    from skill_nodes.runtime.job import Job

    models = mapping("use", use, "{'align': 'align.onnx'}")
    return Job(
        procedure if isinstance(procedure, Procedure) else name_or_file("procedure", procedure),
        None if robot in (None, "") else name_or_file("robot", robot),
        {skill: path("use", file) for skill, file in models.items()},
        as_payload(mapping("arguments", arguments, "{'speed': 0.1}")),
        transitions=flag("transitions", transitions),
        override=as_typed({} if override is None else override),
    )
