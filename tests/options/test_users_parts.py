"""What a user's own parts get wrong is mended or named, the same in both runtimes."""

import os
import time

import numpy as np
import pytest

import skill_nodes
from skill_nodes import InputError, Procedure
from skill_nodes import options as o
from skill_nodes.options.preprocessors import prepare_all

WORLD = o.WorldSpec("arm", 50, {"x": 1}, {"arm": o.ActionSpec(("a", "b"), (-1, -1), (1, 1))})


class Returning(o.ActionSpace):
    def __init__(self, returned, group="arm"):
        self.returned, self.groups = returned, (group,)

    def prepare(self, world):
        return o.ActionSpec(["v"], np.array([-1]), np.array([1]))

    def command(self, action, observation):
        return self.returned


def command_of(space):
    subtask = o.Subtask(action=space)
    assert subtask.prepare("any", WORLD).action == o.ActionSpec(("v",), (-1.0,), (1.0,))
    return subtask.command(np.zeros(1), {})


@pytest.mark.parametrize("values", [[1, 0], np.array([1, 0], np.float32)])
def test_a_command_becomes_a_vector_of_float64(values):
    arm = command_of(Returning({"arm": values}))["arm"]

    assert (arm.dtype, arm.tolist()) == (np.float64, [1, 0])


@pytest.mark.parametrize(
    ("space", "problem"),
    [
        (Returning({"arm": 0.5}), "takes 2 values"),
        (Returning({"Arm": np.zeros(2)}), "a dict of arm"),
        (Returning(np.zeros(2)), "a dict of arm"),
        (Returning({}, "amr"), "actuator group 'amr'"),
    ],
)
def test_a_command_that_fits_no_group_is_refused(space, problem):
    with pytest.raises(InputError, match=problem):
        command_of(space)


class Brightness(o.Preprocessor):
    def prepare(self, sizes):
        return {"bright": 1}

    def output_types(self, given):
        return {"bright": o.ObservationSpec((1,), unit="1")}

    def __call__(self, observation):
        return {"bright": observation["image"].mean(keepdims=True)}


def test_what_a_preprocessor_makes_is_as_privileged_and_as_old_as_its_input():
    image = o.ObservationSpec((4,), "uint8", privileged=True, rate=7, source="image")

    (bright,) = prepare_all([Brightness()], {"image": image})[0].values()

    assert bright == o.ObservationSpec((1,), unit="1", privileged=True, rate=7, source="image")


def test_an_edited_module_is_imported_anew(tmp_path):
    procedure, module = tmp_path / "procedure.yaml", tmp_path / "edited.py"
    procedure.write_text("version: 1\nskills: {a: {option: 'edited:A'}}\nprocedure: a")
    source = "from skill_nodes import Option\nclass A(Option):\n    act, gain = None, {}\n"
    module.write_text(source.format(1))
    assert skill_nodes.load_procedure(procedure).skill("a").option.gain == 1

    module.write_text(source.format(20))
    os.utime(module, (time.time(),) * 2)  # The file system's own clock may lag by a few ms.

    assert skill_nodes.load_procedure(procedure).skill("a").option.gain == 20


@pytest.mark.parametrize("marker", ["__init__.py", "other.py"])
def test_an_edited_package_is_imported_anew(tmp_path, marker):
    name = f"lab_{marker[:-3]}"
    procedure, package = tmp_path / "procedure.yaml", tmp_path / name
    procedure.write_text("version: 1\nskills: {a: {option: 'uses_lab:A'}}\nprocedure: a")
    (tmp_path / "uses_lab.py").write_text(
        f"from {name} import geo\nfrom skill_nodes import Option\n"
        "class A(Option):\n    act, gain = None, geo.GAIN\n"
    )
    package.mkdir()
    (package / marker).touch()
    (package / "geo.py").write_text("GAIN = 1")
    first, again = (skill_nodes.load_procedure(procedure).skill("a").option for _ in range(2))
    assert type(first) is type(again)

    (package / "geo.py").write_text("GAIN = 20")
    os.utime(package / "geo.py", (time.time(),) * 2)

    assert skill_nodes.load_procedure(procedure).skill("a").option.gain == 20


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: Procedure([]),
        lambda: skill_nodes.sensor(3, "unit8"),
        lambda: skill_nodes.sensor(3, rate="10"),
        lambda: skill_nodes.run("pick_place", record="~nobody9/bag"),
        lambda: skill_nodes.run("pick_place", record="x" * 300),
    ],
)
def test_a_mistyped_argument_is_one_of_our_errors(mistake):
    with pytest.raises(InputError):
        mistake()
