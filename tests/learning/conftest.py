import pytest

from skill_nodes.recording.recording import Recording
from skill_nodes.runtime.job import Job, JobRunner


@pytest.fixture
def record(tmp_path):
    def write(procedure, episodes, name="bag"):
        runner = JobRunner(Job("unused", record=tmp_path / name), procedure)
        with Recording(tmp_path / name) as bag:
            bag.describe(runner.preamble)
            for seed in range(episodes):
                bag.add(runner.run(1000 + seed)[1])
        return tmp_path / name

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "model.onnx"
