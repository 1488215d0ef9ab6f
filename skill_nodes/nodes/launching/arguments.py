"""Declares launch arguments, and reads them as typed values."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction

from launch import Action, LaunchContext, LaunchDescription
from skill_nodes.errors import InputError, unknown
from skill_nodes.procedures.overrides import parse_overrides
from skill_nodes.runtime.job import Job, View, parse_use

_MEANINGS = {
    "procedure": "A built-in procedure or a procedure file",
    "robot": "sawyer, jaco or a profile file; empty for the procedure's own",
    "override": "Task settings and imperfections to replace, as NAME=VALUE, joined by commas",
    "namespace": "Put every node under this namespace",
    "network": "Discover as the ROS environment says, not on this machine alone",
    "use_sim_time": "Have the nodes' ROS clocks follow /clock",
    "use": "Learned models to serve, as SKILL=FILE.onnx, joined by commas",
    "record": "A new folder for a bag of the learnable skills",
    "transitions": "Run the procedure's transitions between its skills",
    "view": "Serve the live page on this machine",
    "port": "The live page's port, or the first to try",
    "episodes": "How many episodes to record",
    "seed": "Episode i uses seed + i",
    "realtime": "Run on the clock, not in lockstep",
    "skill": "The skill to learn",
    "out": "A new folder for the bag and the model",
    "updates": "Gradient steps; empty for the default of `train`",
    "evaluation_episodes": "How many episodes to judge the model on, with seeds it has not seen",
    "hardware": "A hardware profile; empty for the one shipped for the robot",
    "live_calls": "Really call other programs' actions, services and topics",
    "dry_run": "Compute every command, but send none",
    "speed_scale": "Slow the arm down: above 0, at most 1",
}
_COMMON = {
    "procedure": "pick_place",
    "robot": "",
    "transitions": "true",
    "namespace": "",
    "network": "false",
    "use_sim_time": "false",
}
_READ_BY_LAUNCH = re.compile(r"launch-prefix(-filter)?|emulate_tty|sig(term|kill)_timeout")
_NEXT_PAIR = re.compile(r",\s*(?=[\w./-]+=)")
_MAX_DIGITS = 18


class Arguments:
    """The values of one launch file's arguments. Each reader refuses a value that does not fit.

    Attributes:
        outer_namespace: What an including file has pushed with `PushRosNamespace`.
    """

    def __init__(self, context: LaunchContext, declared: Iterable[str]) -> None:
        settings = context.launch_configurations
        self._values: dict[str, str] = {name: settings[name] for name in declared}
        self.outer_namespace: str = settings.get("ros_namespace", "")

    def text(self, name: str) -> str:
        return self._values.get(name, "")

    def path(self, name: str) -> Path | None:
        return Path(self.text(name)).expanduser() if self.text(name) else None

    def flag(self, name: str) -> bool:
        word = self.text(name).lower()
        if word not in ("true", "false", "1", "0"):
            raise self._misfit(name, "true or false")
        return word in ("true", "1")

    def whole_number(self, name: str, lowest: int) -> int:
        text = self.text(name)
        if not text.isdecimal() or len(text) > _MAX_DIGITS or int(text) < lowest:
            raise self._misfit(name, f"a whole number from {lowest} to 10^{_MAX_DIGITS}")
        return int(text)

    def number(self, name: str) -> float:
        try:
            return float(self.text(name))
        except ValueError:
            raise self._misfit(name, "a number such as 0.5") from None

    def seeds(self, count: str, after: range | None = None) -> range:
        """As many seeds as the argument `count` says, from `seed` or following `after`."""
        first = after.stop if after else self.whole_number("seed", 0)
        return range(first, first + self.whole_number(count, 1))

    def models(self) -> dict[str, Path]:
        return parse_use("the argument use", self._pairs("use"))

    def job(self, realtime: bool) -> Job:
        return Job(
            self.text("procedure"),
            self.text("robot") or None,
            self.models(),
            record=self.path("record"),
            realtime=realtime,
            transitions=self.flag("transitions"),
            override=parse_overrides("the argument override", self._pairs("override")),
        )

    def view(self) -> View | None:
        return View(self.whole_number("port", 0), serving=True) if self.flag("view") else None

    def _pairs(self, name: str) -> list[str]:
        return _NEXT_PAIR.split(self.text(name)) if self.text(name) else []

    def _misfit(self, name: str, expected: str) -> InputError:
        return InputError(f"the argument {name} takes {expected}, not {self.text(name)!r}")


def describe_launch(
    start: Callable[[Arguments], list[Action]], **defaults: str | None
) -> LaunchDescription:
    """Declares the common arguments and `defaults`, where None means required; then `start`s."""
    declared = {**_COMMON, **defaults}

    def checked_start(context: LaunchContext) -> list[Action]:
        # Launch ignores a misspelt argument, so `dryrun:=true` would move the arm.
        for name in (*_typed_names(context), *_near_misses(context, declared)):
            if name not in declared and not _READ_BY_LAUNCH.fullmatch(name):
                raise unknown("launch argument", name, declared)
        arguments = Arguments(context, declared)
        for name, default in declared.items():
            if default is None and not arguments.text(name):
                raise InputError(f"the argument {name} must not be empty")
        return start(arguments)

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=_MEANINGS[name])
        for name, default in declared.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=checked_start)])


def _near_misses(context: LaunchContext, declared: Mapping[str, str | None]) -> Iterator[str]:
    """An including file's arguments that look meant for a safeguard left at its default."""
    given = context.launch_configurations
    for safeguard in declared.keys() & {"dry_run", "speed_scale"}:
        if given[safeguard] == declared[safeguard]:
            others = {name.lower(): name for name in given if name != safeguard}
            yield from map(others.__getitem__, get_close_matches(safeguard, others, cutoff=0.85))


def _typed_names(context: LaunchContext) -> list[str]:
    """The arguments on the command line, unless they are for a file that includes this one."""
    root = getattr(context.locals.event, "launch_description", LaunchDescription())
    here = context.get_locals_as_dict().get("current_launch_file_path")
    launched = [
        Path(entity.launch_description_source.location).absolute()
        for entity in root.entities
        if isinstance(entity, IncludeLaunchDescription)
    ]
    typed = [word.partition(":=")[0] for word in context.argv if ":=" in word]
    return typed if here and Path(here) in launched else []
