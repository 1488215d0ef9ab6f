"""What the plug's wrist cameras must show when `seat` starts."""

import math
from itertools import product

import numpy as np
import pytest

from skill_nodes import load_procedure
from skill_nodes.options.poses import compose, displaced, relative
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.skills.plug.dimensions import HALF_LENGTH, HALF_WIDTH

IMAGES = "left_image", "right_image"


@pytest.fixture(scope="module", params=["sawyer", "jaco"])
def start(request):
    """The world, the tool's pose, and that of a socket which lies right below the plug."""
    procedure = load_procedure("plug", override={"imperfections": None})
    procedure.with_models({"seat": "teacher"})
    world = procedure.make_world(request.param, IMAGES)
    procedure.prepare(world.spec)
    runtime = LocalRuntime(procedure, world)
    runtime.begin(0)
    while not procedure.skill("seat").running:
        seen = runtime.step(runtime.act())
    socket = compose(seen["true_plug_pose"], (0, 0, 0.005, 1, 0, 0, 0))
    return world, seen["tool_pose"], socket


def test_the_hole_is_in_view_when_it_is_seven_millimetres_off(start):
    world, tool, socket = start
    corners = list(product((-HALF_LENGTH, HALF_LENGTH), (-HALF_WIDTH, HALF_WIDTH)))

    for name, way, (x, y) in product(IMAGES, np.arange(16) * math.tau / 16, corners):
        lens = world.spec.cameras[name]
        corner = x + 0.007 * math.cos(way), y + 0.007 * math.sin(way), 0, 1, 0, 0, 0
        (right, down, ahead), _ = relative(compose(socket, corner), compose(tool, lens.pose))
        assert abs(lens.fx * right / ahead) < lens.width / 2
        assert abs(lens.fy * down / ahead) < lens.height / 2


@pytest.mark.parametrize(("axis", "step"), [(0, 1e-4), (1, 1e-4), (5, math.radians(0.25))])
def test_the_images_change_steadily_with_steps_far_below_a_pixel(start, axis, step):
    world, _, socket = start
    mocap, frames = world.model.body("true_socket").mocapid[0], []
    for steps in range(4):
        pose = displaced(socket, np.eye(6)[axis] * step * steps)
        world.data.mocap_pos[mocap], world.data.mocap_quat[mocap] = pose[:3], pose[3:]
        world.advance(0)
        frames.append(np.array([world.measure(name) for name in IMAGES], int))

    # The middle alone, which the socket's outer edges do not reach.
    changed = (np.abs(frames[1:] - frames[0]).max(-1) > 5)[..., 20:54, 8:56].sum((1, 2, 3))
    assert changed[0] >= 5 and (np.diff(changed) > 0).all(), changed
