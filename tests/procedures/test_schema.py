import json

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from skill_nodes.procedures.loading import builtin_names, find_procedure
from skill_nodes.procedures.schema import FILE_NAME, procedure_schema
from tests.support import REPOSITORY

VALIDATOR = Draft7Validator(procedure_schema())
PICK_PLACE = find_procedure("pick_place").read_text()
TEMPLATE = REPOSITORY / "skill_nodes/cli/template/procedure.yaml"


def mistakes(text):
    return [error.message for error in VALIDATOR.iter_errors(YAML(typ="safe").load(text))]


def test_the_committed_schema_is_current():
    Draft7Validator.check_schema(VALIDATOR.schema)

    committed = json.loads((REPOSITORY / "docs" / FILE_NAME).read_text())

    fix = f"python -m skill_nodes.procedures.schema > docs/{FILE_NAME}"
    assert committed == VALIDATOR.schema, fix


def test_it_accepts_every_built_in_procedure():
    for path in (*map(find_procedure, builtin_names()), TEMPLATE):
        assert not mistakes(path.read_text()), path


def test_it_accepts_transitions_and_classes_of_ones_own():
    assert not mistakes(
        "version: 1\nextends: pick_place\ntransitions:\n"
        "  grasp: {option: {onnx: a.onnx}, succeed_when: {predicted: {by: a.onnx, above: 0.7}}}\n"
        "  place: {option: {'mine:Nod': {speed: 1}}, observe: 'mine:Blur'}"
    )
    assert mistakes("version: 1\nextends: pick_place\nrobot: jaco")


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("version: 1", "version: 2"),
        ("version: 1", ""),
        ("procedure:\n", "procedur:\n"),
        ("option: grasp", "option: grip"),
        ("option: grasp", "option: move_to"),
        ("    option: grasp\n", ""),
        ("max_steps: 300", "max_step: 300"),
        ("max_steps: 300", "max_steps: 2.5"),
        ("sequence:", "series:"),
        ("rotation: axes", "rotation: euler"),
        ("[0.5, 0, 0.16]", "[0.5, 0]"),
    ],
)
def test_it_refuses_what_the_reader_does(right, wrong):
    assert mistakes(PICK_PLACE.replace(right, wrong))
