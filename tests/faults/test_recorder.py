"""What is left of a bag after its recorder has come to harm."""

import os
import resource
import signal
from pathlib import Path

import psutil
import pytest
from rosbags.rosbag2 import Reader
from skill_interfaces import msg

from skill_nodes.nodes.process.node import LATCHED
from skill_nodes.nodes.protocol.recording import STATUS
from skill_nodes.recording.episodes import Bag, summarize
from tests.faults.rail_bed import ENDLESS
from tests.nodes.probe import Probe

FINISHED = 3
LOG_SYNCS = """
import os

def fsync(file, real=os.fsync):
    real(file)
    with open(os.path.join(os.path.dirname(__file__), "syncs"), "a") as log:
        print(os.readlink(f"/proc/self/fd/{file}"), file=log)

os.fsync = fsync
"""


@pytest.fixture
def statuses(bed, tmp_path):
    """Those of a restarted recorder, which has recorded nothing yet. It logs what it syncs."""
    (tmp_path / "sitecustomize.py").write_text(LOG_SYNCS)
    folders = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    plan = bed.stack.plans["recorder"]
    bed.end("recorder", signal.SIGTERM)
    bed.restart("recorder", ["env", f"PYTHONPATH={folders}"])
    bed.stack.plans["recorder"] = plan
    heard = Probe(bed.client).listen(msg.RecorderStatus, STATUS, LATCHED)
    bed.until(lambda: heard)
    return heard


def record(bed, statuses, **arguments):
    episodes = statuses[-1].episodes
    result = bed.result(bed.send("sequencer", distance=3, **arguments))
    bed.until(lambda: statuses[-1].episodes > episodes)
    return result.episode


@pytest.mark.parametrize("harm", ["kill", "full disk", "terminate"])
def test_finished_episodes_load_and_the_partial_one_is_marked(bed, statuses, harm):
    finished = [record(bed, statuses).id for _ in range(FINISHED)]
    folder, steps = Path(statuses[-1].bag), statuses[-1].steps
    goal = bed.send("sequencer", ENDLESS)
    bed.until(lambda: statuses[-1].steps > steps)

    if harm == "full disk":
        room = next(folder.glob("*.mcap")).stat().st_size + 1234
        recorder = psutil.Process(bed.stack.processes["recorder"].pid)
        recorder.rlimit(resource.RLIMIT_FSIZE, (room, room))
    number = {"kill": signal.SIGKILL, "full disk": 0, "terminate": signal.SIGTERM}[harm]
    status = bed.end("recorder", number)
    goal.call.cancel()
    bed.result(goal)

    assert status == {"kill": -signal.SIGKILL, "full disk": 1, "terminate": 0}[harm]
    *whole, partial = Bag(folder).runs("out")
    assert [run.episode for run in whole if run.complete and run.result.success] == finished
    assert not partial.complete
    summary = summarize(folder)
    assert (summary["episodes"], summary["partial_episodes"]) == (FINISHED, 1)
    if harm == "terminate":
        with Reader(folder) as reader:
            assert reader.message_count == sum(summary["topics"].values())


def test_each_episode_is_synced_and_an_exception_spoils_no_other(bed, statuses, tmp_path):
    for count, misbehave in enumerate((None, "raise", None), 1):
        record(bed, statuses, misbehave=misbehave)
        assert (tmp_path / "syncs").read_text().count(".mcap") >= count

    runs = list(Bag(Path(statuses[-1].bag)).runs("out"))

    assert [run.result.success for run in runs if run.terminated] == [True, True]
    assert sum(not run.result.success for run in runs) == len(runs) - 2
