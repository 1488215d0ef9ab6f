import pytest

from skill_nodes.recording.writer import BagWriter
from skill_nodes.runtime.job import Job, JobRunner


@pytest.fixture
def record(tmp_path):
    def write(procedure, episodes, name="bag"):
        runner = JobRunner(Job("unused", record=tmp_path / name), procedure)
        with BagWriter(tmp_path / name) as bag:
            steps = (message for seed in range(episodes) for message in runner.run(1000 + seed)[1])
            for topic, data in (*runner.preamble, *steps):
                bag.write(topic, data)
        return tmp_path / name

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "model.onnx"
