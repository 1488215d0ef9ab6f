"""Skills that share a process."""

import signal

import pytest
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter

from skill_nodes.errors import FaultError
from skill_nodes.nodes.launching.client import private_stack
from skill_nodes.nodes.launching.graph import plan_nodes
from skill_nodes.procedures.procedure import MAX_SKILLS
from skill_nodes.recording.episodes import Bag
from skill_nodes.runtime.job import Job
from tests.nodes.probe import Probe


def write(folder, count):
    """Half of the skills take turns with the carriage, while the others do so with the lamp."""
    moves, lights = ([f"{kind}{number}" for number in range(count // 2)] for kind in "ml")
    lines = [
        f"  {name}: {{option: {{constant: {{steps: 2}}}}, action: {{actuators: {group}}}, "
        "learnable: true}"
        for names, group in ((moves, "carriage"), (lights, "lamp"))
        for name in names
    ]
    path = folder / "many.yaml"
    path.write_text(
        "version: 1\nenvironment: tests.faults.rail:Rail\nskills:\n"
        + "\n".join(lines)
        + f"\nprocedure: {{concurrent: {{phases: [sequence: {moves}, sequence: {lights}]}}}}\n"
    )
    return path


@pytest.mark.parametrize(("count", "processes"), [(20, 20), (MAX_SKILLS, 8)])
def test_only_many_skills_share_processes_and_never_concurrent_ones(tmp_path, count, processes):
    hosted = [plan.skills for plan in plan_nodes(write(tmp_path, count)) if plan.skills]

    assert (len(hosted), sum(map(len, hosted))) == (processes, count)
    assert all(len({name[0] for name in names}) == 1 for names in hosted)


def test_skills_that_share_a_process_stay_nodes_of_their_own(tmp_path):
    job = Job(str(write(tmp_path, 32)), record=tmp_path / "bag")
    with private_stack(job) as client:
        client.wait_until_ready()
        result, probe = client.run(0), Probe(client)
        client.wait_until_recorded(1, client.recordable_steps)
        own = probe.call(GetParameters, "skill_l7/get_parameters", names=["skill", "model"])
        absent = [Parameter("model", value="absent.onnx").to_parameter_msg()]
        refusal = probe.call(SetParameters, "skill_m3/set_parameters", parameters=absent)
        host = client.stack.processes["skills_2"]
        host.send_signal(signal.SIGKILL)
        with pytest.raises(FaultError, match=r"skills_2 \(skill_l0, .* ended with SIGKILL"):
            probe.until(lambda: False)

    assert (result.success, result.ticks, len(result.skills)) == (True, 32, 32)
    assert [len(run.actions) for run in Bag(job.record).runs("l15")] == [2]
    assert [value.string_value for value in own.values] == ["l7", ""]
    assert "no model file" in refusal.results[0].reason
    assert '"l7"' in " ".join(host.args)
