"""Hosts a skill, or several, each as a node with the action `skills/<name>/run`."""

from contextlib import ExitStack

from skill_nodes.errors import InputError
from skill_nodes.nodes.hosting.served_skill import ServedSkill
from skill_nodes.nodes.hosting.time_limit import TimeLimit
from skill_nodes.nodes.process.node import StackNode, run_node
from skill_nodes.nodes.protocol.goal_server import GoalServer
from skill_nodes.nodes.protocol.lease import read_description
from skill_nodes.procedures.data_flow import require_data
from skill_nodes.procedures.loading import load_procedure

_SKILL = "Which of the procedure's skills to serve"


class SkillServer(StackNode):
    """The node of its `skill` or, given `skills`, the host of a node `skill_<name>` for each."""

    def __init__(self) -> None:
        super().__init__("skill")

    def work(self) -> None:
        procedure = load_procedure(self.procedure_setting())
        models = self._models_setting()
        skills = [procedure.skill(name) for name in models or [self.setting("skill", "", _SKILL)]]
        bridge = read_description(self)
        procedure.prepare(bridge.world, bridge.real, bridge.calls)
        goals = GoalServer(self)
        # Short of `patience`, so that the cause is told before the node counts as dead.
        time_limit = TimeLimit(0.8 * self.patience)
        with ExitStack() as guests:
            served = []
            for skill in skills:
                node = self._guest(skill.name, models[skill.name], guests) if models else self
                served.append(ServedSkill(node, skill, goals, time_limit))
                served[-1].swap.apply()
            require_data(procedure.root)

            def attend_to_all() -> None:
                for each in served:
                    each.attend()

            goals.serve(when_idle=attend_to_all)

    def _models_setting(self) -> dict[str, str]:
        """The ONNX file, or none, of each of `skills`."""
        names = self.setting("skills", [""], "Several skills to serve, in place of `skill`")
        files = self.setting("models", [""], "For each of `skills`, its first `model`")
        if not any(names):
            return {}
        if any(files) and len(files) != len(names):
            raise InputError("give `models` an entry for each of `skills`; '' keeps its own option")
        return dict(zip(names, files if any(files) else [""] * len(names), strict=True))

    def _guest(self, name: str, model: str, owned: ExitStack) -> StackNode:
        # Without a model here, a parameter file may give the node one.
        node = StackNode(f"skill_{name}", self, skill=name, **({"model": model} if model else {}))
        owned.callback(node.destroy_node)
        node.procedure_setting()
        node.setting("skill", "", _SKILL)
        return node


def main() -> None:
    run_node(SkillServer)


if __name__ == "__main__":
    main()
