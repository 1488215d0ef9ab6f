"""Once a format's version has risen, the old one still opens. A newer one is refused."""

from pathlib import Path

import pytest

from skill_nodes.errors import InputError
from skill_nodes.evaluation.run_file import read_run
from skill_nodes.learning.diversity.sketch import Sketch
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.importing.mapping import load_mapping
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.versions import require_readable
from tests.released.test_training import TRAININGS, resumed

OPENERS = {
    "recording.messages.FORMAT_VERSION": lambda: Bag(Path("bags/local")),
    "policies.onnx_file.FORMAT_VERSION": lambda: OnnxOption(Path("align.onnx")),
    "learning.common.checkpoint.FORMAT_VERSION": lambda: resumed(TRAININGS["archive"]["command"]),
    "evaluation.run_file.FORMAT_VERSION": lambda: read_run(Path("run.json")),
    "procedures.yaml_format.FORMAT_VERSION": lambda: load_procedure("procedure.yaml"),
    "learning.diversity.sketch.FORMAT_VERSION": lambda: Sketch(Path("sketch.yaml")),
    "recording.importing.mapping.MAPPING_VERSION": lambda: load_mapping(
        Path("mapping.yaml"), None, None
    ),
    "robots.hardware.profile.HARDWARE_VERSION": lambda: load_hardware(
        path=Path("hardware_jaco.yaml")
    ),
}


@pytest.mark.usefixtures("copied")
@pytest.mark.parametrize("constant", OPENERS)
def test_a_later_release_opens_version_1(constant, monkeypatch):
    monkeypatch.setattr(f"skill_nodes.{constant}", 7)
    assert OPENERS[constant]()

    monkeypatch.setattr(f"skill_nodes.{constant}", 0)
    with pytest.raises((InputError, AssertionError), match="upgrade skill-nodes"):
        OPENERS[constant]()


@pytest.mark.parametrize("version", [None, 0, "1", True, 1.5])
def test_nonsense_is_not_taken_for_a_later_release(version):
    with pytest.raises(InputError, match="is no format version"):
        require_readable("the bag", version, 2)
