import shutil

import numpy as np
import pytest

from skill_nodes.recording.episodes import Bag, read_runs
from skill_nodes.recording.writer import BagWriter
from tests.support import refusal


def test_a_run_holds_each_step_with_its_own_and_the_procedures_outcome(align_bag):
    runs = list(Bag(align_bag).runs("align"))

    assert [run.result.seed for run in runs] == list(range(60))
    for run in runs:
        assert len(run.actions) == run.result.skills[1].ticks
        assert np.array_equal(run.observations[1:], run.next_observations[:-1])
        assert run.terminated
        assert run.outcome.succeeded
        assert run.result.success
        assert run.rewards[-1] > 0 > run.rewards[:-1].max()


@pytest.mark.parametrize("kept", [0.02, 0.3, 0.61, 0.999])
def test_a_bag_that_was_cut_short_gives_its_finished_episodes(align_bag, tmp_path, kept):
    content = next(align_bag.glob("*.mcap")).read_bytes()
    (tmp_path / "bag_0.mcap").write_bytes(content[: int(kept * len(content))])

    runs = list(Bag(tmp_path).runs("align"))

    assert len(runs) >= int(55 * kept)
    for run, whole in zip(runs, Bag(align_bag).runs("align"), strict=False):
        assert np.array_equal(run.actions, whole.actions)


def test_a_damaged_bag_is_refused(align_bag, tmp_path):
    path = next(shutil.copytree(align_bag, tmp_path / "bag").glob("*.mcap"))
    content = bytearray(path.read_bytes())
    content[5000:5010] = bytes(10)
    path.write_bytes(content)

    assert "is damaged" in refusal("bag", "info", path.parent)


@pytest.mark.parametrize("runtime", ["local", "ros"])
def test_recording_never_overwrites(align_bag, runtime):
    before = {path: path.read_bytes() for path in align_bag.iterdir()}

    message = refusal("run", "pick_place", "--runtime", runtime, "--record", align_bag)

    assert "never overwritten" in message
    assert {path: path.read_bytes() for path in align_bag.iterdir()} == before


def test_an_idle_recorders_bag_or_a_path_given_twice_changes_no_data_set(align_bag, tmp_path):
    shutil.copytree(align_bag, tmp_path / "full")
    BagWriter(tmp_path / "idle").close()

    runs = read_runs([tmp_path, tmp_path / "full"], Bag(align_bag).specs["align"])

    assert len(list(runs)) == 60
