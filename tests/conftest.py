import fcntl
import gc
import os
import tempfile
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from skill_nodes.nodes.process.environment import confine_to_localhost
from tests.forking import fork_child
from tests.support import cli_json, without_export

pytest_plugins = ["tests.scheduling"]

confine_to_localhost()
os.environ.pop("ROS_DOMAIN_ID", None)
# A stop that a test latches must reach neither another test run nor the user's own arm.
_ros_home = tempfile.TemporaryDirectory(prefix="skill-nodes-ros-")
os.environ["ROS_HOME"] = _ros_home.name
# These thread pools spin while they wait for each other, which on busy cores takes far longer than
# the work. They read this when NumPy and torch are imported.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Or the garbage collector would walk again and again through torch and the tests."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session", autouse=True)
def _forked_nodes():
    with patch("skill_nodes.nodes.launching.stack.start_child", fork_child):
        yield


@pytest.fixture
def no_export():
    """For tests of a training loop alone."""
    with without_export():
        yield


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Gives the path of `name`, which the first worker to ask has the command `words` write."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder if worker_id == "master" else folder.parent

    def make(name, *words):
        with (folder / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (done := folder / f"{name}.done").exists():
                cli_json(*words, folder / name)
                done.touch()
        return folder / name

    return make


@pytest.fixture(scope="session")
def align_bag(made_once):
    return made_once("bag", "run", "pick_place", "--runtime=local", "--episodes=60", "--record")


@pytest.fixture(scope="session")
def align_model(made_once, align_bag):
    words = "train", "pick_place", "align", "--bags", align_bag, "--updates=3000"
    return made_once("align.onnx", *words, "--set=evaluation_episodes=0", "--out")
