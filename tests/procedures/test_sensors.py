"""A task's own sensors, on their way to a skill, a bag, an environment and a model."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

from skill_nodes import InputError, Procedure, Task, load_procedure, make_env, sensor
from skill_nodes.options import ObservationSpec, Skill
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.recording.episodes import Bag
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.skills.motion import Constant
from tests.models import parsed
from tests.recording.comparing import without_episode_ids
from tests.sensing import SHAPE, Watched, write_procedure
from tests.support import REPOSITORY, cli_json, refusal

EVERY_WAY = """
version: 1
task: tests.sensing:Watched
skills:
  look:
    option: tests.sensing:Look
    learnable: true
    observe: {keep: [camera, clock, joint_positions]}
    action: {actuators: arm}
  recall:
    option: {tests.sensing:Look: film}
    learnable: true
    observe: [{keep: camera}, {rename: {camera: film}}, {stack: {name: film, depth: 3}}]
    action: {actuators: arm}
  press:
    option: {constant: {action: [0, 0, -0.3, 0, 0, 0]}}
    action: cartesian
    succeed_when: {threshold: {of: tool_wrench, above: 1}}
  zero: {option: tare, action: {actuators: tare}, sensors: joint_efforts, learnable: true}
force_limit: {force: 2000, torque: 200}
procedure:
  sequence: [look, {if: {condition: {holds: tests.sensing:is_bright}, then: recall}}, press, zero]
"""


def world_of(task):
    return Procedure(Skill("idle", Constant()), task).make_world()


def test_an_image_at_10_hz_and_force_reach_skills_and_bags_alike_in_both_runtimes(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY), prepend=":")
    (path := tmp_path / "every_way.yaml").write_text(EVERY_WAY)
    for runtime in ("local", "ros"):
        cli_json("run", path, "--runtime", runtime, "--episodes", 2, "--record", tmp_path / runtime)
    local, ros = Bag(tmp_path / "local"), Bag(tmp_path / "ros")

    assert without_episode_ids(local.folder) == without_episode_ids(ros.folder)
    assert local.topics["/observations/camera"] < local.topics["/observations/tool_wrench"] / 4
    assert all(run.outcome.succeeded for run in ros.runs("zero")) and local.topics["/commands/tare"]
    camera = ros.specs["look"].types["camera"]
    assert camera == ObservationSpec(
        SHAPE, "uint8", frame="camera_optical", rate=10, source="camera", origin=camera.origin
    )
    for skill in ("look", "recall"):
        for here, there in zip(local.runs(skill), ros.runs(skill), strict=True):
            unnamed = {"episode": 0, "result": None, "bag": None}
            np.testing.assert_equal(vars(replace(here, **unnamed)), vars(replace(there, **unnamed)))

    (look, _), (recall, _) = ros.runs("look"), ros.runs("recall")
    frames = np.arange(13) // 5
    assert look.outcome.data["seen"] == [["uint8", [*SHAPE], 10 * n, n / 10] for n in frames]
    films = [corners for _, _, corners, _ in recall.outcome.data["seen"]]
    assert films == [[20, 20, 20]] * 3 + [[20, 20, 30]] * 5 + [[20, 30, 40]] * 5
    assert (look.arrays["camera"].dtype, look.arrays["camera"].shape) == (np.uint8, (12, *SHAPE))
    assert look.arrays["camera"][:, 0, 0, 0].tolist() == (10 * frames[:-1]).tolist()
    assert look.next_arrays["camera"][:, 0, 0, 0].tolist() == (10 * frames[1:]).tolist()
    assert look.stamps["camera"].tolist() == (frames[:-1] / 10).tolist()
    assert look.next_stamps["joint_positions"].tolist() == (np.arange(1, 13) / 50).tolist()
    np.testing.assert_allclose(look.stamps["clock"], look.observations[:, 0])


def test_a_rate_need_not_divide_the_robots_and_survives_a_restore():
    class Clocked(Task):
        @sensor(1, rate=30)
        def clock(self, data):
            return data.time

    world = world_of(Clocked)
    world.reset(0)
    world.step({})
    state = world.save()

    times = [world.step({})["clock"].item() for _ in range(50)]

    assert len(set(times)) == 30
    assert world.stamps["clock"] == pytest.approx(times[-1])
    world.restore(state)
    assert [world.step({})["clock"].item() for _ in range(50)] == times


def test_sensors_leave_the_physics_as_it_was():
    plain, watched = world_of(Task), world_of(Watched)
    for world in (plain, watched):
        world.reset(3)
        for _ in range(20):
            world.step({"arm": np.full(7, 0.3)})

    assert plain.qpos() == watched.qpos()


@pytest.mark.parametrize(
    ("declared", "reading", "complaint"),
    [
        (((2, 2), "uint8"), np.zeros(4), r"declared as uint8\[2, 2\], but gave float64\[4\]"),
        ((1, "uint8"), 256, "uint8 cannot hold"),
        ((1, "uint8"), 0.5, "uint8 cannot hold"),
        ((1,), np.nan, "NaN"),
        ((1,), None, "but gave object"),
    ],
)
def test_a_reading_that_does_not_fit_its_type_is_refused(declared, reading, complaint):
    task = type("Bad", (Task,), {"probe": sensor(*declared)(lambda self, data: reading)})

    with pytest.raises(InputError, match=f"task Bad: sensor 'probe': .*{complaint}"):
        world_of(task).reset(0)


@pytest.mark.parametrize(
    ("name", "settings", "complaint"),
    [
        ("probe", {"rate": 60}, "the robot ticks at 50 Hz"),
        ("probe", {"rate": 0}, "above 0 Hz"),
        ("probe", {"dtype": "complex64"}, "unknown dtype"),
        ("probe", {"names": ["a"]}, "needs 3 names"),
        ("probe", {"shape": (9999, 9999)}, "64 MiB"),
        ("probe", {"shape": 1.5}, "a shape is"),
        ("tool_pose", {}, "rename the sensor"),
        ("_probe", {}, "cannot name a sensor"),
    ],
)
def test_a_bad_declaration_is_refused(name, settings, complaint):
    with pytest.raises(InputError, match=complaint):
        world_of(type("Bad", (Task,), {name: sensor(**{"shape": 3, **settings})(print)}))


def test_an_environment_gives_the_image_beside_the_joined_vectors(tmp_path):
    env = make_env(write_procedure(tmp_path), "look", bank=2)

    assert env.observation_space["camera"] == spaces.Box(0, 255, SHAPE, np.uint8)
    assert env.observation_space["observation"].shape == (7,)
    with pytest.warns(UserWarning):  # Of unbounded boxes.
        check_env(env.unwrapped, skip_render_check=True)
    alone = make_env(write_procedure(tmp_path, "{keep: camera}"), "look")
    assert alone.reset(seed=0)[0] in alone.observation_space == env.observation_space["camera"]


def wrap(folder, inputs, body, **procedure):
    graph = f"""({inputs}) => (float[N, 7] actions) <float scale = {{0.001}}> {{
        pixels = Cast <to = 1> (camera)
        level = ReduceMin <axes = [1, 2], keepdims = 0> (pixels)
        mean = ReduceMean <axes = [1]> (level)
        {body} }}"""
    onnx.save(parsed(graph, opset=13), folder / "policy.onnx")
    path, out = write_procedure(folder, **procedure), folder / "look.onnx"
    return "wrap", path, "look", folder / "policy.onnx", "--out", out


@pytest.mark.parametrize("element", ["uint8", "float"])
def test_a_wrapped_policy_takes_the_image_as_uint8(tmp_path, element):
    inputs = f"{element}[N, 120, 160, 3] camera, float[N, 7] state"
    body = """corner_index = Constant <value = int64[1] {0}> ()
        flat = Flatten(pixels)
        corner = Gather <axis = 1> (flat, corner_index)
        pull = Mul(corner, scale)
        rest = Sub(state, state)
        actions = Add(rest, pull)"""
    _, path, *_, model = words = wrap(tmp_path, inputs, body)
    cli_json(*words)

    cli_json(
        "run", path, "--runtime", "local", "--use", f"look={model}", "--record", tmp_path / "b"
    )

    taken = {value.name: value.type.tensor_type.elem_type for value in onnx.load(model).graph.input}
    assert taken == {"observation": onnx.TensorProto.FLOAT, "camera": onnx.TensorProto.UINT8}
    run = next(Bag(tmp_path / "b").runs("look"))
    np.testing.assert_allclose(run.actions[:11, 0], np.arange(11) // 5 / 100, rtol=1e-6)
    assert OnnxOption(model).run_blank()[0].shape == (1, 1, 7)


def test_a_policy_for_another_image_layout_is_refused(tmp_path):
    inputs = "float[N, 3, 120, 160] camera, float[N, 7] state"

    assert "transpose" in refusal(*wrap(tmp_path, inputs, "actions = Identity(state)"))


def test_practice_on_an_image_needs_an_encoder(tmp_path):
    words = write_procedure(tmp_path), "look", "--algo", "sac", "--out", tmp_path / "m.onnx"

    assert "give --bags or --start-from" in refusal("train", *words)


def on_hardware(path, **use):
    procedure = load_procedure(path).with_models(use)
    procedure.prepare(load_hardware().world_spec(), real=True)
    return procedure


@pytest.mark.parametrize(
    "observe",
    [
        "[]",
        "[{keep: secret}, {rename: {secret: open}}, {stack: {name: open, depth: 2}}]",
        "[{merge: {name: all, of: [tool_pose, secret]}}, {keep: all}]",
        "[{compute: {name: any, size: 1, function: builtins:len}}, {keep: any}]",
        "[{goal: {of: tool_pose, index: [0, 1], default: secret}}, {keep: desired_goal}]",
    ],
)
def test_a_skill_that_sees_a_privileged_value_is_refused_on_hardware(tmp_path, observe):
    with pytest.raises(InputError, match=r"privileged.*drop: \[secret\]"):
        on_hardware(write_procedure(tmp_path, observe, option="constant"))


def test_on_hardware_a_skill_may_drop_it_or_be_paid_by_it(tmp_path):
    path = write_procedure(
        tmp_path, "{drop: secret}", option="constant", reward="{distance: secret}"
    )

    skill = on_hardware(path).skill("look")

    assert "block_pose" in skill.spec.types
    assert not any(kind.privileged for kind in skill.spec.types.values())


def test_a_model_that_saw_a_privileged_value_is_refused_on_hardware(tmp_path):
    observe = "[{compute: {name: any, size: 7, function: builtins:len}}, {keep: any}]"
    path, model = write_procedure(tmp_path, observe, option="constant"), tmp_path / "look.onnx"
    onnx.save(parsed("(float[N, 7] x) => (float[N, 7] y) { y = Identity(x) }"), tmp_path / "p.onnx")
    cli_json("wrap", path, "look", tmp_path / "p.onnx", "--out", model)
    path.write_text(path.read_text().replace("task: tests.sensing:Watched", ""))

    with pytest.raises(InputError, match="sees 'any' as only a simulation knows it"):
        on_hardware(path, look=model)
