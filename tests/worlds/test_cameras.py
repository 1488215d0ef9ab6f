"""Simulated cameras: what they show, when they draw, and how their looks vary."""

import pickle
import re
from base64 import b64decode
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from io import BytesIO
from pathlib import Path

import mujoco
import numpy as np
import pytest
from PIL import Image
from rosbags.highlevel import AnyReader

import skill_nodes.robots
from skill_nodes import (
    Imperfections,
    InputError,
    Procedure,
    Task,
    camera,
    load_procedure,
    make_env,
    make_vector_env,
    run,
    sensor,
)
from skill_nodes.options import Keep, Resize, Sequence, Skill, Steps, Subtask
from skill_nodes.options.poses import compose, relative
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.profile import SHIPPED
from skill_nodes.runtime.state import Scene
from skill_nodes.sim.pick_place import PickPlace
from skill_nodes.skills.motion import Constant
from skill_nodes.viewing.readout import readout
from skill_nodes.worlds import opengl
from skill_nodes.worlds.lens import Lens
from tests.recording.comparing import without_episode_ids

BALL, NEAR, RADIUS = (0.5, 0.25, 0.1), (0.12, -0.01, 0.1), 0.02
TURN = {"arm": np.full(7, 0.5)}
LOOKS = {
    "camera_pose": {"fixed": {"linear": 0.01, "angular": 0.02}},
    "light": {"brightness": [0.5, 0.9], "direction": 0.5, "tint": 0.1},
    "color": {"world": 0.3},
    "background": 0.8,
}


class Filmed(Task):
    """Two green balls: one in the air, and one beside the tool."""

    fixed = camera(position=(0.9, 0.3, 0.3), look_at=(0.5, 0.2, 0.12), width=80, height=48)
    wrist = camera(parent="tool", position=(0.1, 0, -0.1), look_at=(0.1, 0.02, 0.1), rate=25)
    native = camera(mujoco="above", width=48)
    wide = camera(position=(1.4, 0.5, 0.6), look_at=(0.3, 0, 0.3), fovy=30)

    def build(self, scene):
        ball = scene.worldbody.add_body(name="ball", pos=BALL)
        tool = scene.site("tool")
        near = compose((*tool.pos, *tool.quat), (*NEAR, 1, 0, 0, 0))[:3]
        for body, place in (ball, (0, 0, 0)), (tool.parent, near):
            green = body.add_geom(size=(RADIUS,) * 3, pos=place, rgba=(0, 1, 0, 1), mass=0)
            green.type, green.group, green.contype, green.conaffinity = (
                mujoco.mjtGeom.mjGEOM_SPHERE,
                0,
                0,
                0,
            )
        scene.worldbody.add_camera(name="above", pos=(0.53, 0.3, 0.4), euler=(0, 0, 0.5), fovy=50)


def procedure(*seen, **looks):
    arm = Subtask(observe=[Keep(["joint_positions", *seen])], max_steps=11)
    skill = Skill("turn", Constant([0.5] * 7 + [0]), arm, learnable=True)
    return Procedure(skill, task=Filmed, imperfections=Imperfections(**looks))


@cache
def world():
    names = "fixed", "wrist", "native", "wide"
    return procedure(*(f"{n}_{kind}" for n in names for kind in ("image", "depth"))).make_world()


@pytest.fixture
def drawn(monkeypatch):
    """The shape of each picture that OpenGL has drawn."""
    shapes, draw = [], opengl.Canvas.draw

    def noting(self, scene, depth):
        shapes.append((pixels := draw(self, scene, depth)).shape)
        return pixels

    monkeypatch.setattr(opengl.Canvas, "draw", noting)
    return shapes


def middle_of_green(image):
    """Column and row."""
    red, green, _ = np.asarray(image, float).transpose(2, 0, 1)
    rows, columns = np.nonzero(green > 2 * red + 10)
    return columns.mean(), rows.mean()


@pytest.mark.parametrize("name", ["fixed", "wrist", "native"])
def test_a_known_point_is_where_the_calibration_projects_it(name):
    observation, lens = world().reset(0), world().spec.cameras[f"{name}_image"]
    point = NEAR if name == "wrist" else BALL
    (x, y, z), _ = relative((*point, 1, 0, 0, 0), lens.pose)
    column, row = lens.fx * x / z + lens.cx, lens.fy * y / z + lens.cy

    assert lens.parent == ("tool" if name == "wrist" else "base")
    assert abs(column - lens.cx) > 2 and abs(row - lens.cy) > 2
    assert middle_of_green(observation[f"{name}_image"]) == pytest.approx((column, row), abs=0.3)

    column, row = round(column), round(row)
    ray = np.array([(column - lens.cx) / lens.fx, (row - lens.cy) / lens.fy, 1])
    surface = ray * observation[f"{name}_depth"][row, column]
    assert np.linalg.norm(surface - (x, y, z)) == pytest.approx(RADIUS, abs=3e-4)


def test_the_image_is_upright_and_the_sky_has_no_depth():
    observation = world().reset(0)

    assert not observation["wide_depth"][0, 0] and observation["wide_depth"][-1].all()
    assert observation["wide_image"][0, 0].min() > 200


def test_a_site_is_not_seen_but_the_target_of_pick_place_is():
    class Marked(PickPlace):
        top = camera(position=(0.9, 0, 0.9), look_at=(0.5, 0, 0))

        def build(self, scene):
            super().build(scene)
            scene.worldbody.add_site(pos=(0.9, 0, 0.8), size=(0.09,) * 3, rgba=(1, 0, 1, 1))

    made = procedure("top_image", "top_depth")
    made.task = Marked
    seen = made.make_world().reset(0)
    red, green, blue = np.asarray(seen["top_image"], float).transpose(2, 0, 1)

    assert seen["top_depth"][seen["top_depth"] > 0].min() > 0.15
    assert not (np.minimum(red, blue) > green + 100).any()
    assert (green > np.maximum(red, blue) + 50).any()


def test_leaving_out_what_is_out_of_view_changes_no_pixel(monkeypatch):
    def film():
        frames = [world().reset(1), *(world().step(TURN) for _ in range(60))][::30]
        return [np.asarray(each[name]) for each in frames for name in world().spec.cameras]

    culled = film()
    monkeypatch.setattr(Lens, "out_of_view", lambda _, model, *__: np.zeros(model.ngeom, bool))
    monkeypatch.setattr(Lens, "sees_only_plane", lambda *_: False)

    assert all(map(np.array_equal, culled, film()))


def test_a_frame_is_drawn_only_when_read_and_shows_the_time_of_its_stamp(drawn):
    world().reset(0)
    for _ in range(20):
        late = world().step(TURN)["wide_image"]
    assert not drawn

    at_once = world().measure("wide_image")
    for _ in range(4):
        assert world().step(TURN)["wide_image"] is late
    following = world().step(TURN)["wide_image"]
    world().reset(1)

    assert np.array_equal(late, at_once) and (following != late).any()
    assert type(pickle.loads(pickle.dumps(late))) is np.ndarray
    assert len(drawn) == 3


def test_only_the_skill_that_names_a_camera_sees_it_or_pays_for_it(drawn):
    blind = Skill("blind", Constant([0] * 8), Subtask(succeed_when=Steps(50)))
    seeing = Procedure(Sequence([blind, procedure("fixed_image").root]), task=Filmed)

    run(seeing, runtime="local")

    assert drawn == [(48, 80, 3)] * 3
    assert not procedure().make_world().spec.sensors


def test_many_environments_draw_no_frame_that_is_not_read(drawn):
    blind, sighted = procedure().skill("turn"), procedure("wide_image").skill("turn")
    sighted.name = "look"
    envs = make_vector_env(Procedure(Sequence([blind, sighted]), task=Filmed), "turn", num_envs=8)
    envs.reset(seed=0)
    for _ in range(7):
        envs.step(np.ones((8, 8)) / 2)

    assert not drawn


def test_environments_give_the_same_images_alone_and_in_a_batch():
    made = procedure("wide_image", "wrist_depth", **LOOKS)
    made.skill("turn").subtask.observe.append(Resize("wide_image", 32, 32))
    alone, batch = make_env(made, "turn"), make_vector_env(made, "turn", num_envs=6)
    alone.reset(seed=5), batch.reset(seed=3)
    for _ in range(5):
        one, many = alone.step(np.ones(8) / 2)[0], batch.step(np.ones((6, 8)) / 2)[0]

    assert alone.observation_space.contains(one) and many["wide_image"].shape == (6, 32, 32, 3)
    assert all(np.array_equal(one[name], many[name][2]) for name in one)


@pytest.mark.parametrize("kind", LOOKS)
def test_a_look_depends_on_the_seed_alone_and_leaves_the_physics(kind):
    varied = procedure("fixed_image", **{kind: LOOKS[kind]}).make_world()
    first, _, again = (np.asarray(varied.reset(seed)["fixed_image"]) for seed in (1, 2, 1))
    plain = world().reset(1)["fixed_image"]

    assert np.array_equal(first, again)
    assert np.abs(first.astype(int) - plain).max() > 20
    assert varied.qpos() == world().qpos()


@pytest.mark.parametrize(("period", "looks"), [(0, 1), (0.25, 3)])
def test_a_look_lasts_for_its_period(period, looks):
    varied = procedure("fixed_image", light=LOOKS["light"], look_period=period).make_world()
    varied.reset(0)

    corners = {np.asarray(varied.step({})["fixed_image"])[-1, 0].tobytes() for _ in range(35)}

    assert len(corners) == looks


def test_the_background_patterns_the_table():
    corner = np.s_[-8:, :8, 0]
    varied = procedure("fixed_image", background=0.8).make_world()

    assert varied.reset(2)["fixed_image"][corner].std() > 3
    assert world().reset(2)["fixed_image"][corner].std() < 1


def test_noise_leaves_a_missing_depth_missing():
    noisy = procedure("wide_depth", noise={"wide_depth": 0.01}).make_world().reset(0)["wide_depth"]
    true = world().reset(0)["wide_depth"]

    assert np.array_equal(noisy == 0, true == 0) and (noisy != true).any()


def test_the_live_page_gets_pictures():
    observation = world().reset(0)
    page = readout(Scene.of(world(), 0, observation).readings, world().spec.types)

    found = re.findall(r'alt="(\w+)" src="data:image/png;base64,([^"]+)"', page)
    shown = {name: np.asarray(Image.open(BytesIO(b64decode(text)))) for name, text in found}
    assert shown.keys() == world().spec.cameras.keys()
    assert np.array_equal(shown["fixed_image"], observation["fixed_image"])
    assert np.array_equal(shown["wide_depth"] == 0, observation["wide_depth"] == 0)


def test_both_runtimes_record_the_same_frames_with_what_ros_needs_to_place_them(tmp_path):
    for runtime in "local", "ros":
        run(write_procedure(tmp_path), runtime=runtime, record=tmp_path / runtime, seed=3)
    assert without_episode_ids(tmp_path / "local") == without_episode_ids(tmp_path / "ros")

    topics = defaultdict(list)
    with AnyReader([tmp_path / "ros"]) as reader:
        for connection, _, data in reader.messages():
            topics[connection.topic].append(reader.deserialize(data, connection.msgtype))
    images, infos = (topics[f"/observations/wrist/{each}"] for each in ("image", "camera_info"))
    assert [each.header for each in images] == [each.header for each in infos] and len(infos) == 6

    (mount,) = (
        t for t in topics["/tf"][-1].transforms if t.child_frame_id == "wrist_optical_frame"
    )
    at, turn = mount.transform.translation, mount.transform.rotation
    point, _ = relative((*NEAR, 1, 0, 0, 0), (at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z))
    column, row, depth = infos[-1].p.reshape(3, 4) @ (*point, 1)
    assert (mount.header.frame_id, images[-1].header.frame_id) == ("tool", mount.child_frame_id)
    assert middle_of_green(images[-1].data.reshape(64, 64, 3)) == pytest.approx(
        (column / depth, row / depth), abs=0.3
    )


def write_procedure(folder):
    (folder / "filmed.yaml").write_text(f"""
version: 1
task: {__name__}:Filmed
imperfections: {{camera_pose: {{fixed: 0.01}}, light: {{direction: 0.5}}, background: 0.1}}
skills:
  look:
    option: {{tests.sensing:Look: {{name: fixed_image, steps: 10}}}}
    learnable: true
    observe: {{keep: [fixed_image, wrist_image, wrist_depth]}}
    action: {{actuators: arm}}
procedure: look
""")
    return folder / "filmed.yaml"


def test_the_stand_ins_twin_restores_the_look_in_another_thread():
    made = procedure("fixed_image", **LOOKS)
    first, second = made.make_world(), made.make_world(perfect=True)
    seen = first.reset(4)["fixed_image"]
    second.restore(first.save())

    with ThreadPoolExecutor(1) as thread:
        assert np.array_equal(thread.submit(second.measure, "fixed_image").result(), seen)


def test_a_profile_declares_a_camera_for_every_task(tmp_path):
    shipped = Path(skill_nodes.robots.__file__).with_name("profiles") / "jaco.yaml"
    lens = "{parent: tool, position: [0.1, 0, -0.1], look_at: [0, 0, 0], width: 32}"
    (tmp_path / "arm.yaml").write_text(
        f"{shipped.read_text()}sensors: {{hand: {{camera: {lens}, rate: 5}}}}"
    )
    arm = load_procedure("pick_place").make_world(str(tmp_path / "arm.yaml"), ["hand_image"])

    assert arm.spec.types["hand_image"].rate == 5
    assert arm.reset(0)["hand_image"].shape == (64, 32, 3)


def test_a_model_is_refused_once_its_camera_has_moved():
    class Moved(Filmed):
        wide = camera(position=(1.4, 0.51, 0.6), look_at=(0.3, 0, 0.3), fovy=30)

    subtask = Subtask(observe=[Keep(["wide_image"])])
    moved = Procedure(Skill("turn", Constant([0] * 8), subtask), task=Moved).make_world()

    with pytest.raises(InputError, match="`wide_image` has changed"):
        subtask.prepare("a", moved.spec).require_match(subtask.prepare("a", world().spec), "it")


def cell_with(folder, calibration):
    """The spec of a real Sawyer with the camera `wide`."""
    settings = f"topic: image, shape: [64, 64, 3], dtype: uint8, {calibration}"
    (folder / "cell.yaml").write_text(
        f"{(SHIPPED / 'sawyer.yaml').read_text()}sensors: {{wide_image: {{{settings}}}}}"
    )
    return load_hardware(path=folder / "cell.yaml").world_spec()


def calibrated(fx, fy):
    return f"rate: 10, calibration: {{frame: eye, fx: {fx}, fy: {fy}, cx: 30, cy: 33}}"


@pytest.mark.parametrize("calibration", [calibrated(122, 117), "rate: 10"])
def test_a_real_camera_with_about_the_same_view_or_no_calibration_fits(tmp_path, calibration):
    cell, subtask = cell_with(tmp_path, calibration), wide_view()

    procedure("wide_image").prepare(cell, real=True)
    subtask.prepare("a", cell).require_match(subtask.prepare("a", world().spec), "it")


@pytest.mark.parametrize(
    ("calibration", "view"),
    [
        (calibrated(60, 60), "56.1 degrees wide and 56.1 high"),
        (calibrated(90, 119.4), "39.1 .* and 30 high"),
    ],
)
def test_a_real_camera_with_another_view_is_refused(tmp_path, calibration, view):
    cell, subtask = cell_with(tmp_path, calibration), wide_view()

    with pytest.raises(InputError, match=f"{view}, but in the simulation it is 30 degrees"):
        procedure("wide_image").prepare(cell, real=True)
    with pytest.raises(InputError, match=f"was 30 degrees wide and 30 high, is now {view}"):
        subtask.prepare("a", cell).require_match(subtask.prepare("a", world().spec), "it")


def test_a_real_camera_at_another_rate_is_told_to_change_it(tmp_path):
    cell, subtask = cell_with(tmp_path, "rate: 30"), wide_view()

    with pytest.raises(InputError, match="set each sensor's `rate` as it was"):
        subtask.prepare("a", cell).require_match(subtask.prepare("a", world().spec), "it")


def wide_view():
    return Subtask(observe=[Keep(["wide_image"]), Resize("wide_image", 32, 32)])


def test_a_mistake_in_a_tasks_module_is_placed_in_that_file(tmp_path):
    (tmp_path / "in_mm.py").write_text(
        "from skill_nodes import Task, camera\n"
        "class Far(Task):\n"
        "    eye = camera(position=(80, 0, 60), look_at=(0, 0, 0))\n"
    )
    (tmp_path / "far.yaml").write_text(
        "version: 1\ntask: in_mm:Far\nskills: {wait: {option: constant}}\nprocedure: wait"
    )

    with pytest.raises(InputError, match=r"line 2: \S*in_mm.py, line 3: `position` is x"):
        load_procedure(tmp_path / "far.yaml").make_world()


def mistaken(looks=None, **members):
    made = procedure("wide_image", **looks or {})
    made.task = type("Wrong", (Filmed,), members)
    made.make_world()


@pytest.mark.parametrize(
    ("mistake", "problem"),
    [
        (lambda: camera(position=(0, 0, 1)), "a point to `look_at`"),
        (lambda: camera(position=(0, 0, 100), look_at=BALL), "`position` is x, y and z in m"),
        (lambda: camera(position=BALL, look_at=BALL), "must differ"),
        (lambda: camera(position=(0, 0, 1), look_at=(0, 0, 0), up=(0, 0, 1)), "line of sight"),
        (lambda: camera(position=(0, 0, 1), look_at=BALL, fovy=0.8), "`fovy` is in degrees"),
        (lambda: camera(mujoco="above", fovy=30), "leave those out"),
        (lambda: camera(mujoco="above", width=0), "`width` is from 1"),
        (lambda: mistaken(side=camera(mujoco="abov")), "unknown MuJoCo camera 'abov'"),
        (lambda: mistaken(side_image=camera(mujoco="above")), "leave off that ending"),
        (lambda: mistaken(wide_depth=sensor(1)(len)), "gives 'wide_depth'; rename"),
        (lambda: run(procedure("wid_image"), runtime="local"), "cameras give .*wide_image"),
        (lambda: mistaken({"camera_pose": {"wide_image": 0.001}}), "unknown camera"),
        (lambda: mistaken({"camera_pose": {"wide": 2}}), "for 2 mm write 0.002"),
        (lambda: mistaken({"color": {"bal": 0.1}}), "unknown body or geom 'bal'"),
        (lambda: mistaken({"noise": {"wide_image": 0.02}}), "for 2% of white write 5.1"),
        (lambda: Imperfections(light={"direction": 30}), "for 30 degrees write 0.524"),
        (lambda: Imperfections(background=50), "from 0 to 1"),
        (lambda: run("push", runtime="local", override={"background": 1}), "none is declared"),
    ],
)
def test_mistakes_are_named(mistake, problem):
    with pytest.raises(InputError, match=problem):
        mistake()


def test_without_opengl_the_cure_is_named(monkeypatch):
    monkeypatch.delattr(mujoco, "GLContext", raising=False)

    with pytest.raises(InputError, match="sudo apt install libosmesa6"):
        opengl.Graphics("disable")
