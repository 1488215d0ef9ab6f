"""The hardware bridge and the stand-in as real processes."""

from skill_nodes.options.outcome import Cause
from skill_nodes.runtime.job import Job
from tests.hardware.cell import PATIENT
from tests.hardware.rehearsal import rehearsal
from tests.touch.support import moving, text_of

SENSOR = "sensors: {tool_wrench: {topic: wrench, compensated: true, stale_after: 0.5}}\n"
NEAR = "near: {option: {move_to: {position: [0.45, -0.2, 0.04]}}, action: cartesian}"


def test_the_limit_of_the_procedure_fails_a_goal_and_a_fallback_backs_away(tmp_path):
    procedure, cell = tmp_path / "ram.yaml", tmp_path / "cell.yaml"
    skills = NEAR, moving("ram", -0.05, 10), moving("up", 0.05, 0.7)
    flow = "{sequence: [near, {fallback: [ram, up]}]}"
    procedure.write_text(
        text_of(*skills, flow=flow, top="task: pick_place\nforce_limit: {force: 30}")
    )
    cell.write_text(PATIENT.replace("0.018]", "-0.1]") + SENSOR)

    with rehearsal(Job(str(procedure)), cell) as client:
        client.wait_until_ready()
        result = client.run(0)

    _, ram, up = (run.outcome for run in result.skills)
    assert ram.cause is Cause.FORCE_LIMIT
    assert "over the limit of 30 N" in ram.text
    assert up.succeeded
