import gymnasium
import msgspec
import numpy as np
import pytest
from gymnasium import spaces

from skill_nodes import InputError, Procedure, load_procedure
from skill_nodes import options as o
from skill_nodes.options.preprocessors import prepare_all
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.skills.offset import Offset
from skill_nodes.worlds.gymnasium_world import GymnasiumWorld
from tests.toys import Walk

IMAGE = o.ObservationSpec((2, 2, 3), "uint8")
ARM = load_procedure("pick_place").make_world().spec.with_sensors({"camera": IMAGE})


class Screen(gymnasium.Env):
    observation_space = spaces.Box(0, 255, IMAGE.shape, np.uint8)
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, **metadata):
        self.metadata = metadata

    def reset(self, *, seed=None, options=None):
        return np.full(IMAGE.shape, 255, np.uint8), {}

    def step(self, action):
        return self.reset()[0], 0.0, False, False, {}


def typed_screen():
    return Screen(observation_specs={"observation": IMAGE})


class Halve(o.Preprocessor):
    """Knows nothing of types."""

    def prepare(self, sizes):
        return sizes

    def __call__(self, observation):
        return {**observation, "observation": observation["observation"] / 2}


@pytest.mark.parametrize(
    "name",
    ["pick_place", "walker_obstacle_course", "jaco_keep_pick", "jaco_serve", "walker_patrol"],
)
def test_built_in_worlds_state_a_unit_for_every_value(name):
    types = load_procedure(name).make_world().spec.types

    assert all(all(kind.units) for name, kind in types.items() if name != "reward")
    assert all(kind.names for kind in types.values() if kind.size > 1)


def test_preprocessors_say_what_their_values_mean():
    types, _ = prepare_all(
        [
            o.RelativePose("seen", of="block_pose", frame="tool_pose"),
            Offset("way", to="target_pose"),
            o.Merge("state", ["gripper_position", "way"]),
            o.Stack("joint_velocities", 2),
            o.Rename({"seen": "block"}),
        ],
        ARM.types,
    )

    assert (types["block"].frame, types["tool_pose"].frame) == ("tool", "base")
    assert types["block"].names == ("x", "y", "z", "qw", "qx", "qy", "qz")
    assert types["state"].unit == ("1", "m", "m", "m", "rad", "rad", "rad")
    assert types["state"].names[:2] == ("gripper_position.closure", "way.x")
    assert types["joint_velocities"].unit == "rad/s"
    assert types["joint_velocities"].names[6:8] == ("right_j6[-1]", "right_j0[0]")
    assert types["camera"] == ARM.types["camera"]


def test_an_image_cannot_be_merged():
    with pytest.raises(InputError, match=r"'camera' is uint8\[2, 2, 3\]"):
        prepare_all([o.Merge("all", ["tool_pose", "camera"])], ARM.types)


def test_unknown_code_gets_no_credit_for_units_and_hides_no_privilege():
    secret = o.ObservationSpec((1,), privileged=True)

    assert prepare_all([Halve()], ARM.types)[0]["tool_pose"].unit == ""
    assert prepare_all([Halve()], {**ARM.types, "secret": secret})[0]["tool_pose"].privileged


def test_a_preprocessor_that_changes_a_dtype_must_say_so():
    skill = o.Skill("look", Walk(), o.Subtask(observe=[Halve()]))
    procedure = Procedure(skill, environment=typed_screen)
    procedure.prepare((world := procedure.make_world()).spec)

    with pytest.raises(InputError, match="as uint8 but give float64; state the new type"):
        LocalRuntime(procedure, world).run(0)


def test_an_environments_image_is_flat_unless_it_states_the_type():
    flat, typed = (GymnasiumWorld(make).reset(0)["observation"] for make in (Screen, typed_screen))

    assert (flat.dtype, flat.shape) == (np.float64, (12,))
    assert (typed.dtype, typed.shape) == (np.uint8, IMAGE.shape)


def test_a_spec_without_types_matches_vectors_and_no_image():
    def spec(name):
        return o.Subtask(observe=[o.Keep([name])]).prepare("look", ARM)

    def untyped(spec):
        return msgspec.convert({**msgspec.to_builtins(spec), "types": {}}, o.SkillSpec)

    spec("tool_pose").require_match(untyped(spec("tool_pose")), "the bag")
    with pytest.raises(InputError, match=r"arrays .*uint8\[2, 2, 3\]"):
        spec("camera").require_match(untyped(spec("camera")), "the bag")
