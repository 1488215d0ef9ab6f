import numpy as np
import pytest

from skill_nodes import InputError, load_procedure
from skill_nodes.options import Force, Status, Torque
from skill_nodes.runtime.local import LocalRuntime
from tests.test_manual import blocks
from tests.touch.support import (
    TOUCHES_AT,
    bridged,
    feeling_cell,
    moving,
    physics,
    procedure_of,
    run_in,
    simulated,
)

SPEC = feeling_cell().world_spec()
POINTING_DOWN = {
    "tool_pose": np.array([0, 0, 0, 0, 1.0, 0, 0]),
    "tool_wrench": np.array([3.0, 0, -4, 0, 0.5, 0]),
}


def finding(settings="", action="cartesian"):
    return f"find: {{option: {{move_until_contact: {{{settings}}}}}, action: {action}}}"


@pytest.mark.parametrize(
    ("make", "robot", "skill"),
    [
        (simulated, "sawyer", finding("speed: 0.001")),
        (simulated, "jaco", finding("direction: z, frame: tool", "{compliant: {frame: tool}}")),
        (bridged, "sawyer", finding(action="compliant")),
        (bridged, "jaco", finding()),
    ],
)
def test_move_until_contact_reports_where_it_touched(make, robot, skill):
    world = make(robot)

    outcome = run_in(world, skill).outcome
    for _ in range(15):
        world.step({})

    assert outcome.succeeded
    assert outcome.data["contact_pose"][2] == pytest.approx(TOUCHES_AT[robot], abs=0.0005)
    assert outcome.data["travel"] == pytest.approx(0.001, abs=0.0005)
    assert outcome.data["contact_wrench"][2] <= -5
    assert max(physics(world).forces) < 50


@pytest.mark.parametrize(
    ("skill", "reason"),
    [
        (finding("direction: [1, 0, 1], speed: 0.05"), "it touched nothing within 0.02 m"),
        (finding("force: 9, distance: 0.002", "{compliant: {max_force: 5}}"), "was held back"),
    ],
)
def test_move_until_contact_fails_if_it_finds_nothing(skill, reason):
    outcome = run_in(simulated(), skill).outcome

    assert outcome.status is Status.FAILED
    assert reason in outcome.text
    assert "contact_pose" not in outcome.data


def test_to_leave_one_surface_is_not_to_touch_another():
    back = finding("direction: z, speed: 0.01, distance: 0.004").replace("find", "back")

    down, up = (run.outcome for run in run_in(simulated(), finding(), back).skills)

    assert down.succeeded
    assert up.text == "it touched nothing within 0.004 m"


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        (Force(above=4.9), True),
        (Force(above=5.1), False),
        (Force(above=3.9, below=4.1, along="z"), True),
        (Force(above=0, along="z", frame="tool"), False),
        (Force(above=3.9, along="-z", frame="tool"), True),
        (Force(above=4.9, along=(3, 0, 4)), True),
        (Torque(below=0.6), True),
        (Torque(below=-0.4, along="y"), True),
    ],
)
def test_conditions_test_a_magnitude_or_an_axis(condition, holds):
    condition.prepare(SPEC.observations, SPEC)

    assert condition(POINTING_DOWN, None) is holds


def test_the_example_in_the_guide_presses_with_ten_newtons(tmp_path):
    path = tmp_path / "example.yaml"
    path.write_text(blocks("guides/touch.md", "yaml")[0])
    procedure = load_procedure(str(path))
    world = procedure.make_world()
    procedure.prepare(world.spec)

    result = LocalRuntime(procedure, world).run(0)

    assert [run.name for run in result.skills] == ["hover", "find", "press"]
    assert world.wrench.value[2] == pytest.approx(-10, abs=0.3)


def until(condition):
    return f"wait: {{option: constant, succeed_when: {condition}}}"


def test_a_condition_brings_the_wrench_and_explains_its_outcome():
    skill = until("{force: {below: 1, along: -z, frame: tool}}")

    outcome = run_in(procedure_of(skill).make_world(), skill).outcome

    assert outcome.text == "the force along the tool's -z is below 1 N"


@pytest.mark.parametrize(
    ("skill", "complaint"),
    [
        (finding("speed: 5"), "for 5 mm/s write 0.005"),
        (moving("press", -2, 1), "vz is in m/s, and -2 is too fast"),
        (finding(action="{compliant: {linear_speed: 50}}"), "for 50 mm/s write 0.05"),
        (finding(action="{compliant: {angular_speed: 30}}"), "degrees per second write 0.524"),
        ("go: {option: {move_to: [500, 0, 95]}, action: cartesian}", "509 m from the base"),
        (finding("speed: 0.5"), "speed must be .* at most the action's linear_speed of 0.3 m/s"),
        (finding("distance: 50"), "distance must be above 0 and at most 2 m, not 50"),
        (finding("force: -5"), "force must be above zero"),
        (finding("direction: [0, 0, 0]"), "direction must be an axis"),
        (finding("direction: down"), "unknown direction 'down'"),
        (finding("frame: world"), "unknown value 'world'"),
        (finding(action="actuators"), "needs the actions vx"),
        (until("force"), "needs `above`, `below` or both, in N"),
        (until("{torque: {below: -1}}"), "never negative; give `along`"),
    ],
)
def test_a_wrong_setting_is_named(skill, complaint):
    with pytest.raises(InputError, match=complaint):
        procedure_of(skill).prepare(SPEC)
