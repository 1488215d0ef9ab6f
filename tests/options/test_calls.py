"""Calls to other programs where none is made: their checks, their stand-ins and their answers."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message

import skill_nodes
from skill_nodes.errors import InputError
from skill_nodes.options.answers import (
    MAX_ANSWER_CHARACTERS,
    Answer,
    Failure,
    as_numbers,
    as_outcome,
)
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.interfaces import outgoing, plain_fields
from skill_nodes.runtime.job import Job
from skill_nodes.skills.calls import Publish
from tests.test_manual import blocks

CELL = load_hardware("sawyer").world_spec()
VALVE = "call_service: {name: valve, type: std_srvs/SetBool, %s}"
TARGET = "publish: {name: target, type: geometry_msgs/PoseStamped, %s}"
MOVE = "call_action: {name: move, type: control_msgs/GripperCommand, %s}"


@pytest.fixture
def write(tmp_path):
    def written(procedure="call", **skills):
        entries = "".join(f"  {name}: {{option: {{{text}}}}}\n" for name, text in skills.items())
        path = tmp_path / "cell.yaml"
        path.write_text(f"version: 1\nskills:\n{entries}procedure: {procedure}\n")
        return str(path)

    return written


def run(path, **arguments):
    return skill_nodes.run(path, episodes=1, runtime="local", arguments=arguments).episodes[0]


def message(kind, observed=None, **fields):
    made = outgoing(Publish("topic", kind, fields), observed or {})
    return deserialize_message(serialize_message(made), type(made))


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ("call_service: {name: a b, type: std_srvs/SetBool}", "no ROS name"),
        ("call_service: {name: v, type: std_srvs/msg/SetBool}", "PACKAGE/srv/Name"),
        ("call_service: {name: v, type: std_srvs/SetBol}", "did you mean 'SetBool'"),
        ("call_service: {name: v, type: our_plc/Start}", "our_plc/srv/Start is not installed"),
        (VALVE % "fields: {date: true}", "unknown field 'date'"),
        (VALVE % "fields: {data: open}", "must be true or false"),
        (VALVE % "fields: {data: true}, fields_from: {data: grip}", "given twice"),
        (VALVE % "fields_from: {data.0: grip}", "a single value"),
        (VALVE % "expect: {message: 7}", "in quotes"),
        (VALVE % "stand_in: {result: {sucess: true}}", "did you mean 'success'"),
        (VALVE % "timeout: 0", "timeout"),
        (TARGET % "fields: {pose.orientation: [0, 0, 0, 1]}", "a mapping with the fields x, y"),
        (TARGET % "fields: {header.stamp.nanosec: -1}", "from 0 to 4294967295"),
        (TARGET % "fields_observed: {pose: joint_pose}", "unknown observation"),
        (TARGET % "fields_observed: {pose.position: tool_pose}", "must be 3 numbers"),
        (MOVE % "lend: legs", "valid choices: arm, gripper"),
        (
            "publish: {name: t, type: sensor_msgs/JointState, fields: {position.1: 0.5}}",
            "position.0 is not",
        ),
    ],
)
def test_a_mistake_is_named_with_its_line_before_anything_moves(write, option, complaint):
    with pytest.raises(InputError, match=rf"cell.yaml.* ?3\b.*{complaint}"):
        load_procedure(write(call=option)).prepare(CELL, real=True)


def test_an_argument_that_does_not_fit_its_field_refuses_the_goal(write):
    loop = "{for_each: {name: grip, items_from: grips, do: call}}"
    procedure = load_procedure(write(loop, call=VALVE % "fields_from: {data: grip.on}"))
    procedure.prepare(CELL, real=True)

    procedure.require_data({"grips": [{"on": True}]})
    with pytest.raises(InputError, match="'data' must be true or false, not 'half'"):
        procedure.require_data({"grips": [{"on": True}, {"on": "half"}]})


def test_fields_take_paths_mappings_seconds_and_observations():
    pose = np.array([1, 2, 3, 0.8, 0, 0, 0.6])
    stamped = message("geometry_msgs/PoseStamped", {"pose": pose}, header={"stamp": 1.25})
    assert (stamped.pose.position.z, stamped.pose.orientation.w) == (3, 0.8)
    assert as_numbers(plain_fields(stamped)["pose"]).tolist() == pose.tolist()
    assert (stamped.header.stamp.sec, stamped.header.stamp.nanosec) == (1, 250_000_000)

    fields = {"points.1": {"positions": [1, 2]}, "points.0.time_from_start": 2, "joint_names": "j"}
    trajectory = message("trajectory_msgs/JointTrajectory", **fields)
    assert [list(point.positions) for point in trajectory.points] == [[], [1.0, 2.0]]
    assert (trajectory.points[0].time_from_start.sec, trajectory.joint_names) == (2, ["j"])


@given(
    st.sampled_from(
        ["Bool", "Byte", "Char", "Int8", "UInt64", "Float32", "String", "ByteMultiArray"]
    ),
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
        lambda inner: st.lists(inner, max_size=3),
        max_leaves=3,
    ),
)
def test_any_value_either_arrives_as_given_or_is_refused(kind, value):
    try:
        arrived = plain_fields(message(f"std_msgs/{kind}", data=value))["data"]
    except InputError:
        return
    assert np.ravel(arrived).tolist() == pytest.approx(np.ravel(value).tolist(), rel=1e-6)


def test_an_answer_fits_in_json_whatever_it_holds():
    state = message("sensor_msgs/JointState", name=["a"], effort=[0.123456789] * 10_000)
    state.position = [float("nan")]

    outcome = as_outcome(Answer(result=plain_fields(state)), "state", {"call_failed": {}})

    assert len(json.dumps(outcome.data, allow_nan=False)) < MAX_ANSWER_CHARACTERS
    assert (outcome.data["state"]["name"], outcome.data["state"]["position"]) == (["a"], [None])
    assert outcome.data.keys() == {"state"}
    assert outcome.text == "too large to pass on: state.effort"
    assert plain_fields(message("std_msgs/Float32", data=0.1)) == {"data": 0.1}


def test_without_a_stand_in_no_simulation_runs_it(write):
    path = write(call=VALVE % "")
    for runtime in ("local", "ros"):
        with pytest.raises(InputError, match=r"it would reach valve.*`stand_in`"):
            skill_nodes.run(path, episodes=1, runtime=runtime)


@pytest.mark.parametrize(
    ("real", "calls", "live"),
    [(True, None, (True, True)), (True, False, (False, False)), (False, True, (True, False))],
)
def test_only_a_real_arm_is_lent_and_a_dry_run_calls_nobody(write, real, calls, live):
    path = write("{sequence: [valve, move]}", valve=VALVE % "", move=MOVE % "lend: arm")
    procedure = load_procedure(path)

    procedure.prepare(CELL, real, calls)

    assert tuple(skill.call.live for skill in procedure.skills.values()) == live
    assert procedure.skill("valve").groups == ()
    assert procedure.skill("move").groups == ("arm",) * live[1]


def test_a_stand_in_moves_the_simulated_arm_and_answers_later_phases(write):
    script = "option: {move_to: {position: [0.5, 0.1, 0.3]}}, action: cartesian"
    path = write(
        "{sequence: [move, {if: {condition: {flag: moved.stalled}, then: plc}}]}",
        move=MOVE % f"lend: arm, returns: moved, stand_in: {{{script}, result: {{stalled: true}}}}",
        plc="call_service: {name: plc, type: our_plc/Start, stand_in: {seconds: 0.1}}",
    )

    move, plc = run(path).skills

    assert move.ticks > 10
    assert move.outcome.data == {"moved": {"stalled": True}}
    assert plc.outcome.data == {"moved": {"stalled": True}, "result": {}}
    assert (plc.ticks, plc.outcome.succeeded) == (5, True)


def test_the_guides_procedure_runs_on_its_stand_ins(tmp_path):
    path = tmp_path / "cell.yaml"
    path.write_text(blocks("guides/other_nodes.md", "yaml")[0])

    assert run(path).success
    load_procedure(path).prepare(CELL, real=True)


def test_a_response_without_success_fails_by_name(write):
    refusing = VALVE % "stand_in: {result: {success: false, message: no air}}"
    flow = "{fallback: [call, {if: {condition: {flag: call_failed.unexpected}, then: other}}]}"

    call, other = run(write(flow, call=refusing, other=VALVE % "stand_in: {}")).skills

    assert call.outcome.text == "unexpected: valve said success is False, not True (no air)"
    assert other.outcome.succeeded


def test_a_call_is_neither_learned_nor_run_beside_itself(write):
    with pytest.raises(InputError, match="takes no `action`, `learnable` or model"):
        Job(write(call=VALVE % "stand_in: {}")).skill_to_learn("call")
    with pytest.raises(InputError, match="cannot run beside itself"):
        run(write("{concurrent: [call, call]}", call=VALVE % "stand_in: {}"))


@pytest.mark.parametrize(("success", "ending"), [(False, "call"), (True, "{fallback: [call, ok]}")])
def test_a_content_judge_does_not_make_up_for_a_failed_call(write, success, ending):
    skills = {"call": VALVE % "stand_in: {result: {success: false}}", "ok": VALVE % "stand_in: {}"}
    judge = "judge: {threshold: {of: gripper_position, below: 2}}"

    assert run(write(f"{{sequence: [ok, {ending}]}}\n{judge}", **skills)).success is success


def test_a_call_passes_on_a_scripts_flag_that_is_named_like_a_failure():
    failed = as_outcome(Answer(Failure.ABSENT), "result", {"rejected": True})

    assert failed.data == {"rejected": True, "call_failed": {"absent": True}}
    assert as_outcome(Answer(), "", failed.data).data == {"rejected": True}


def test_a_stand_ins_result_takes_paths_and_holds_what_is_expected(write):
    finder = (
        "wait_for_topic: {name: seen, type: geometry_msgs/PoseArray, "
        "expect: {header.frame_id: base}, stand_in: {result: {%s}}}"
    )

    (found,) = run(write(call=finder % "poses.1.position.x: 2, poses.0.position: {x: 1}")).skills
    (wrong,) = run(write(call=finder % "header.frame_id: map")).skills

    poses = [{"position": {"x": 1}}, {"position": {"x": 2}}]
    assert found.outcome.data == {"result": {"header": {"frame_id": "base"}, "poses": poses}}
    assert found.outcome.text == "a stand-in for seen answered"
    assert wrong.outcome.text == "unexpected: seen said header.frame_id is 'map', not 'base'"


def test_a_misspelt_reference_is_refused_before_an_earlier_call_is_made(write):
    def prepared(reference):
        skills = {"ask": VALVE % "returns: found", "call": VALVE % f"fields_from: {reference}"}
        procedure = load_procedure(write("{sequence: [ask, call]}", **skills))
        procedure.prepare(CELL, real=True)
        return procedure

    prepared("{data: found.success}").require_data({})
    with pytest.raises(InputError, match="did you mean 'found'"):
        prepared("{data: fuond.success}").require_data({})
