"""Which nodes a procedure needs. The command line, the launch files and compose all ask here."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from skill_nodes.procedures.loading import builtin_names, find_procedure, load_procedure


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
    parameters: dict[str, str | bool | float]

    def command(self, namespace: str = "", *remappings: str) -> list[str]:
        """The command line that starts it."""
        arguments = ["--ros-args"]
        for rule in (f"__node:={self.name}", f"__ns:=/{namespace.strip('/')}", *remappings):
            arguments += ["-r", rule]
        for name, value in self.parameters.items():
            # ROS reads the value as YAML, so text must be quoted to stay text.
            arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        return [sys.executable, "-P", "-m", f"skill_nodes.nodes.{self.executable}", *arguments]


def plan_nodes(
    procedure: str | Path,
    robot: str | None = None,
    *,
    use: Mapping[str, str | Path] | None = None,
    record: Path | None = None,
    realtime: bool = False,
) -> list[NodePlan]:
    """The nodes that run `procedure` in simulation, the bridge first.

    Args:
        use: ONNX files to serve in place of skills' own options.
        record: A new folder for a bag of the learnable skills.
    """
    loaded = load_procedure(procedure)
    builtin = procedure in builtin_names() and not Path(procedure).is_file()
    shared = {"procedure": str(procedure if builtin else find_procedure(procedure).resolve())}
    models = {loaded.skill(name).name: Path(path).resolve() for name, path in (use or {}).items()}

    bridge = {**shared, "robot": robot or "", "realtime": realtime}
    plans = [NodePlan("sim_bridge", "bridge", bridge)]  # type: ignore[arg-type]
    if record is not None:
        plans.append(NodePlan("recorder", "recorder", {**shared, "bag": str(record.resolve())}))
    for name in loaded.skills:
        own = {"skill": name, "model": str(models.get(name, ""))}
        plans.append(NodePlan("skill_server", f"skill_{name}", {**shared, **own}))
    plans.append(NodePlan("sequencer", "sequencer", {**shared}))
    return plans
