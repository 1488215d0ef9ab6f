"""Which nodes a procedure needs. The command line, the launch files and compose all ask here."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from skill_nodes.errors import InputError
from skill_nodes.nodes.launching.sharing import share_processes
from skill_nodes.procedures.loading import builtin_names, find_procedure, load_procedure
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.runtime.job import View, anchored

Parameters = dict[str, str | bool | int | float | list[str]]


@dataclass(frozen=True)
class NodePlan:
    """One process.

    Attributes:
        executable: A module of `skill_nodes.nodes`.
        name: The node's name.
        parameters: Its ROS parameters.
    """

    executable: str
    name: str
    parameters: Parameters

    def __str__(self) -> str:
        if "skills" not in self.parameters:
            return f"the node {self.name}"
        return f"the process {self.name} ({', '.join(f'skill_{name}' for name in self.skills)})"

    @property
    def skills(self) -> list[str]:
        """Those that it serves."""
        named = self.parameters.get("skills") or self.parameters.get("skill", [])
        return named if isinstance(named, list) else [str(named)]

    def program(self) -> list[str]:
        """The command line that starts it, up to its ROS arguments."""
        return [sys.executable, "-P", "-m", f"skill_nodes.nodes.{self.executable}"]

    def parameter_arguments(self) -> list[str]:
        arguments = []
        for name, value in self.parameters.items():
            # ROS reads the value as YAML, so text must be quoted to stay text.
            arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        return arguments

    def command(self, namespace: str = "", *remappings: str) -> list[str]:
        """The command line that starts it."""
        arguments = ["--ros-args"]
        for rule in (f"__node:={self.name}", f"__ns:=/{namespace.strip('/')}", *remappings):
            arguments += ["-r", rule]
        return [*self.program(), *arguments, *self.parameter_arguments()]


@dataclass(frozen=True)
class OnHardware:
    """Asks for a real arm in place of the simulation.

    Attributes:
        profile: A hardware profile; by default the one shipped for the robot.
        dry_run: Compute every command, but send none.
        speed_scale: The share of the commanded speed that the arm is given.
    """

    profile: Path | None = None
    dry_run: bool = False
    speed_scale: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.speed_scale <= 1:
            raise InputError(f"the speed scale must be above 0, at most 1, not {self.speed_scale}")


def plan_nodes(
    procedure: str | Path | Procedure,
    robot: str | None = None,
    *,
    use: Mapping[str, str | Path] | None = None,
    record: Path | None = None,
    realtime: bool = False,
    hardware: OnHardware | None = None,
    transitions: bool = True,
    view: View | None = None,
    override: Mapping[str, str] | None = None,
    replay: str = "",
    file: str | Path | None = None,
    live_calls: bool = False,
) -> list[NodePlan]:
    """The nodes that run `procedure`, the bridge first.

    Args:
        use: ONNX files to serve in place of skills' own options.
        record: A new folder for a bag of the learnable skills.
        realtime: Whether a simulation moves on the clock. Hardware always does.
        transitions: False leaves the procedure's transitions out.
        override: As in `Job`.
        replay: A `Replay.text` for the recorder to keep with the bag.
        file: What the nodes load in its place, if `procedure` is an object.
        live_calls: Skills call other programs, even in a simulation.
    """
    loaded = load_procedure(procedure, transitions)
    source = file or procedure
    assert not isinstance(source, Procedure)
    builtin = source in builtin_names() and not Path(source).is_file()
    shared = {"procedure": str(source if builtin else find_procedure(source).resolve())}
    models = {
        loaded.skill(name).name: file for name, file in anchored(use or {}, Path.resolve).items()
    }

    flow: Parameters = {**shared} if transitions else {**shared, "transitions": False}
    bridge: Parameters = {**shared, "robot": robot or ""}
    typed = [f"{name}={value}" for name, value in (override or {}).items()]
    world: Parameters = {"override": typed} if typed else {}
    if hardware is None:
        bridge |= {"live_calls": True} if live_calls else {}
        plans = [NodePlan("sim_bridge", "bridge", {**bridge, **world, "realtime": realtime})]
    else:
        bridge["hardware"] = str(hardware.profile.resolve()) if hardware.profile else ""
        bridge["dry_run"] = hardware.dry_run
        bridge["speed_scale"] = float(hardware.speed_scale)
        plans = [NodePlan("hardware_bridge", "bridge", bridge)]
    if record is not None:
        bag = {"bag": str(record.resolve()), "replay": replay}
        plans.append(NodePlan("recorder", "recorder", {**flow, **bag}))
    for number, names in enumerate(share_processes(loaded.root), 1):
        files = [models.get(name, "") for name in names]
        if len(names) == 1:
            own: Parameters = {"skill": names[0], "model": files[0]}
            plans.append(NodePlan("skill_server", f"skill_{names[0]}", {**shared, **own}))
        else:
            own = {"skills": names, "models": files}
            plans.append(NodePlan("skill_server", f"skills_{number}", {**shared, **own}))
    plans.append(NodePlan("sequencer", "sequencer", flow))
    if view is not None:
        page: Parameters = {"robot": bridge["robot"], "port": view.port, "serving": view.serving}
        plans.append(NodePlan("viewer", "viewer", {**flow, **world, **page}))
    return plans
