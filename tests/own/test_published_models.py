"""Arms as people publish them: xacro, packages, foreign meshes and careless numbers."""

import re
from pathlib import Path

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

import skill_nodes
from skill_nodes.errors import InputError
from skill_nodes.robots.loading import meshes, xacro_file
from skill_nodes.robots.loading.assembly import assemble
from skill_nodes.robots.parts import Assembly
from skill_nodes.robots.profile import load_profile
from tests.own.support import edit

XACRO = 'xmlns:xacro="http://www.ros.org/wiki/xacro"'
BOX = '<collision><geometry><box size="0.1 0.1 0.1"/></geometry></collision>'
BRICK = trimesh.creation.box((0.1, 0.2, 0.4))


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def package(folder, name):
    return write(folder / "package.xml", f"<package><name>{name}</name></package>").parent


def urdf(link=BOX, more="", attributes=""):
    return (
        f'<robot name="r" {attributes}><link name="base"/><link name="hand">{link}</link>'
        '<joint name="turn" type="revolute"><parent link="base"/><child link="hand"/>'
        f'<limit lower="0" upper="1"/></joint>{more}</robot>'
    )


def mesh(name, tag="collision"):
    return f'<{tag}><geometry><mesh filename="{name}"/></geometry></{tag}>'


def inertial(mass, xx, yy, zz, xz=0):
    moments = f'ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="{xz}" iyz="0"'
    return f'<inertial><mass value="{mass}"/><inertia {moments}/></inertial>'


def load(path, text=None, **arguments):
    spec, repairs = assemble(
        Assembly(model=write(path, text) if text else path, arguments=arguments)
    )
    return spec.compile(), "\n".join(repairs)


def extents(model):
    """Of the first geom, along the axes of its body."""
    w, *vector = model.geom_quat[0]
    turn = trimesh.transformations.quaternion_matrix([w, *vector])[:3, :3]
    return np.ptp(model.mesh_vert @ turn.T, axis=0)


@pytest.fixture
def workspace(tmp_path):
    """Two packages that were cloned and never built, in folders that are named otherwise."""
    arm = package(tmp_path / "my src/Vendor_Robots", "vendor_description")
    shared = package(tmp_path / "my src/Common/vendor_common", "vendor_common")
    write(arm / "meshes/hand.stl", BRICK.export(file_type="stl"))
    write(arm / "config/long.yaml", "reach: !degrees 90")
    shape = inertial(1, 1, 1, 1) + mesh("file://$(find vendor_description)/meshes/hand.stl")
    macro = f'<robot {XACRO}><xacro:macro name="hand">{shape}</xacro:macro></robot>'
    write(shared / "hand.xacro", macro)
    blocks = """<gazebo><include/><plugin>$(find not_installed)/a.yaml</plugin></gazebo>
      <ros2_control name="drive"><joint name="turn"/></ros2_control>"""
    head = """<xacro:arg name="kind" default="none"/>
      <xacro:include filename="$(find vendor_common)/hand.xacro"/>
      <xacro:property name="file" value="$(find vendor_description)/config/$(arg kind).yaml"/>"""
    text = urdf("<xacro:hand/>", blocks, XACRO).replace("<link", head + "<link", 1)
    text = text.replace('upper="1"', 'upper="${xacro.load_yaml(file).reach}"')
    return write(arm / "urdf/arm.urdf.xacro", text)


def test_xacro_takes_arguments_and_finds_packages_that_were_never_built(workspace, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    model, repairs = load(workspace, kind="long")

    assert model.jnt_range[0] == pytest.approx([0, np.pi / 2])
    assert extents(model) == pytest.approx(BRICK.extents)
    assert repairs == "arm.urdf.xacro: left out the blocks <gazebo>, <ros2_control>"
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_a_profile_follows_an_edit_of_an_included_file_and_needs_no_meshes(workspace):
    text = "version: 1\nmodel: arm.urdf.xacro\narguments: {kind: long}\ntool: {body: hand}\nhome: 0"
    profile = write(workspace.with_name("arm.yaml"), text)
    (workspace.parents[1] / "meshes/hand.stl").unlink()
    assert load_profile(profile).joints[0].range == pytest.approx((0, np.pi / 2))

    edit(workspace.parents[1] / "config/long.yaml", "90", "180")

    assert load_profile(profile).joints[0].range == pytest.approx((0, np.pi))


@pytest.mark.parametrize(
    ("old", "new", "arguments", "expected"),
    [
        ("", "", {}, r"none\.yaml.*check its arguments, which include kind"),
        ("", "", {"kind": "long", "knid": "x"}, "unknown xacro argument 'knid'"),
        ("<xacro:hand/>", "<link name='$(arg ip)'/>", {"kind": "long"}, "ip:=VALUE"),
        ("vendor_common", "absent", {}, "the package absent is missing"),
        ("<xacro:hand/>", "<xacro:foot/>", {"kind": "long"}, "unknown macro name: xacro:foot"),
    ],
)
def test_a_mistake_in_xacro_is_named(workspace, old, new, arguments, expected):
    edit(workspace, old, new)

    with pytest.raises(InputError, match=expected):
        load(workspace, **arguments)


def test_xacro_that_makes_nothing_or_takes_too_long_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="makes no link"):
        load(tmp_path / "a.xacro", f'<robot {XACRO}><xacro:macro name="arm"/></robot>')
    with pytest.raises(InputError, match="is not xacro, so it takes no arguments"):
        load(tmp_path / "a.urdf", urdf(), kind="long")
    monkeypatch.setattr(xacro_file, "MAX_SECONDS", 0.001)
    with pytest.raises(InputError, match="has not expanded"):
        load(tmp_path / "b.xacro", urdf())


@pytest.mark.parametrize(
    ("name", "place", "guessed"),
    [
        ("package://own/meshes/a.stl", "src/repository/meshes", False),
        ("$(find own)/meshes/a.stl", "src/repository/meshes", False),
        ("package://other/meshes/a.stl", "src/other/meshes", False),
        ("package://built/a.stl", "install/share/built", False),
        ("file:///home/author/install/other/share/other/a.stl", "src/other", False),
        (r"..\meshes\a.stl", "src/repository/meshes", False),
        ("/home/author/cad/meshes/a.stl", "src/repository/meshes", True),
    ],
)
def test_a_mesh_is_found_however_it_is_named(tmp_path, monkeypatch, name, place, guessed):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    write(tmp_path / place / "a.stl", BRICK.export(file_type="stl"))

    folder = package(tmp_path / "src/repository", "own")
    model, repairs = load(folder / "urdf/a.urdf", urdf(inertial(1, 1, 1, 1) + mesh(name)))

    assert extents(model) == pytest.approx(BRICK.extents)
    assert ("not where the model says" in repairs) == guessed


def test_a_missing_mesh_is_not_taken_from_another_package(tmp_path):
    folder = package(tmp_path / "arm", "arm")
    write(folder / "meshes/base.stl", BRICK.export(file_type="stl"))
    own, other = (mesh(f"package://{name}/meshes/base.stl") for name in ("arm", "hand"))

    with pytest.raises(InputError, match="the package arm or hand is missing"):
        load(folder / "urdf/a.urdf", urdf(own + other))
    with pytest.raises(InputError, match=r"put it at .*arm/meshes/wrist\.stl"):
        load(folder / "urdf/a.urdf", urdf(own.replace("base", "wrist")))


def collada_in_millimetres():
    text = BRICK.copy().apply_scale(1000).export(file_type="dae").decode()
    return re.sub(r"<up_axis>.*</up_axis>", '<unit meter="0.001"/><up_axis>Y_UP</up_axis>', text)


FORMS = {
    "binary.STL": (lambda: b"solid part".ljust(80) + BRICK.export(file_type="stl")[80:], ""),
    "text.stl": (lambda: BRICK.export(file_type="stl_ascii").replace("\n", "\r\n"), "ASCII STL"),
    "fine.stl": (lambda: BRICK.subdivide().export(file_type="stl"), "STL of more than 20 faces"),
    "seen.dae": (collada_in_millimetres, "COLLADA"),
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("use", ["collision", "visual", "mjcf"])
def test_a_mesh_of_any_form_keeps_its_size(tmp_path, monkeypatch, name, use):
    monkeypatch.setattr(meshes, "_MOST_FACES", 20)
    content, form = FORMS[name]
    write(tmp_path / "parts" / name, content())
    mjcf = f"""<mujoco><compiler meshdir="parts"/><asset><mesh file="{name}"/></asset><worldbody>
      <body><geom type="mesh" mesh="{Path(name).stem}"/></body></worldbody></mujoco>"""
    text = mjcf if use == "mjcf" else urdf(mesh(f"parts/{name}", use))

    model, repairs = load(tmp_path / "arm.xml", text)

    assert extents(model) == pytest.approx(BRICK.extents)
    assert model.geom_contype[0] and model.body_mass[-1] == pytest.approx(8)
    assert (f"converted from {form}: {name}" in repairs) == bool(form)
    assert ("took the visual shapes to collide with" in repairs) == (use == "visual")


def test_a_visual_beside_a_collision_shape_is_never_opened(tmp_path):
    model, _ = load(tmp_path / "a.urdf", urdf(mesh("package://absent/a.dae", "visual") + BOX))

    assert (model.ngeom, model.nmesh) == (1, 0)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.stl", b"", "damaged or empty"),
        ("a.stl", BRICK.export(file_type="stl")[:-7], "damaged or empty"),
        ("a.dae", b"<COLLADA", "damaged or empty"),
        ("a.stl", b"version https://git-lfs.github.com/spec/v1", "run `git lfs pull`"),
        ("a.step", b"ISO-10303-21;", "is not STL, OBJ or DAE"),
    ],
    ids=["empty", "cut", "xml", "pointer", "step"],
)
def test_a_mesh_that_cannot_be_read_is_named(tmp_path, name, content, expected):
    write(tmp_path / name, content)

    with pytest.raises(InputError, match=f"{name} .*{expected}"):
        load(tmp_path / "a.urdf", urdf(mesh(name)))


@settings(max_examples=60)
@given(st.sampled_from([-1, 0, 2]), *[st.sampled_from([-1e-3, 0, 1e-4, 1e-3, 2e-3, "nan"])] * 4)
def test_any_inertia_becomes_a_possible_one(tmp_path_factory, mass, xx, yy, zz, xz):
    path = tmp_path_factory.getbasetemp() / "inertia.urdf"

    model, _ = load(path, urdf(inertial(mass, xx, yy, zz, xz)))

    least, middle, most = sorted(model.body("hand").inertia)
    assert model.body("hand").mass == max(mass, 0.001)
    assert least > 0 and least + middle >= most * (1 - 1e-9)


@pytest.mark.parametrize(
    ("link", "moments", "repair"),
    [
        (inertial(1, 2, 3, 4), [2, 3, 4], ""),
        (inertial(1, 1, 1, 7), [3] * 3, "averaged the impossible moments of inertia of hand"),
        (inertial(1, 4, 3, -1), [2] * 3, "averaged the impossible moments of inertia of hand"),
        (inertial(1, 0, 0, 0), [0.00154] * 3, "gave the inertia of a ball to hand"),
        ('<inertial><mass value="1"/></inertial>', [0.00154] * 3, "inertia of a ball"),
        (BOX, [1 / 600] * 3, "took the mass of its shapes"),
        ("", [1e-7] * 3, "gave 1 g to the massless hand"),
        (inertial(1, 1, 1, 1) + BOX.replace("0.1", "0"), [1] * 3, "a <collision> of no size"),
    ],
)
def test_each_repair_of_a_link_is_reported(tmp_path, link, moments, repair):
    model, repairs = load(tmp_path / "a.urdf", urdf(link, attributes='xmlns="http://www.ros.org"'))

    assert sorted(model.body("hand").inertia) == pytest.approx(moments, rel=0.01)
    assert repair in repairs if repair else not repairs


def second_joint(rule=""):
    return (
        f'<link name="tip">{BOX}</link><joint name="bend" type="revolute"><parent link="base"/>'
        f'<child link="tip"/><limit lower="0" upper="1"/>{rule}</joint>'
    )


@pytest.mark.parametrize("multiplier", [1, -1])
def test_limits_that_contradict_a_mimic_are_dropped(tmp_path, multiplier):
    follower = second_joint(f'<mimic joint="turn" multiplier="{multiplier}"/>')

    model, repairs = load(tmp_path / "a.urdf", urdf(more=follower))

    assert model.joint("bend").limited == (multiplier > 0)
    assert ("contradict the <mimic> of bend" in repairs) == (multiplier < 0)


def test_a_coupling_that_cannot_be_honoured_is_refused_by_name(tmp_path):
    loop = '<gazebo><joint name="pin"><parent>hand</parent><child>tip</child></joint></gazebo>'
    with pytest.raises(InputError, match="the <gazebo> joint 'pin' closes a loop"):
        load(tmp_path / "a.urdf", urdf(more=second_joint() + loop))
    with pytest.raises(InputError, match="bend mimics 'trun', which is no joint"):
        load(tmp_path / "a.urdf", urdf(more=second_joint('<mimic joint="trun"/>')))


def test_an_arm_whose_every_inertia_is_impossible_picks_the_block(project, capsys):
    path = project / "arm.urdf"
    path.write_text(re.sub(r'izz="[^"]*"', 'izz="-1e-6"', path.read_text()))

    run = skill_nodes.run("pick_place", robot=project / "arm.yaml", runtime="local")

    assert run.success_rate == 1
    assert "repair: arm.urdf: averaged the impossible moments" in capsys.readouterr().err
