import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from skill_nodes.nodes.process.environment import confine_to_localhost
from tests.support import cli_json

confine_to_localhost()
os.environ.pop("ROS_DOMAIN_ID", None)
# A stop that a test latches must reach neither another test run nor the user's own arm.
_ros_home = tempfile.TemporaryDirectory(prefix="skill-nodes-ros-")
os.environ["ROS_HOME"] = _ros_home.name

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def align_bag(tmp_path_factory):
    bag = tmp_path_factory.mktemp("recorded") / "bag"
    cli_json("run", "pick_place", "--runtime", "local", "--episodes", 60, "--record", bag)
    return bag


@pytest.fixture(scope="session")
def align_model(align_bag, tmp_path_factory):
    model = tmp_path_factory.mktemp("trained") / "align.onnx"
    cli_json("train", "pick_place", "align", "--bags", align_bag, "--out", model, "--updates", 3000)
    return model
