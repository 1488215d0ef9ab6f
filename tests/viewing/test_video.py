from ctypes.util import find_library

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from tests.support import cli_json, refusal, spawn
from tests.viewing.cases import write

LAMP = 'Procedure(o.Sequence([skill("first", Walk(3), "action"), skill("second", Walk(3), "action")]), environment=Lamp)'  # noqa: E501
NAME = np.s_[-30:, :200]


def frames_of(path):
    if path.suffix == ".GIF":
        with Image.open(path) as gif:
            return [np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(gif)]
    with av.open(path) as file:
        return [frame.to_ndarray(format="rgb24").astype(int) for frame in file.decode(video=0)]


def differ(first, second):
    return np.abs(first - second).max() > 100


@pytest.mark.parametrize("name", ["film.mp4", "film.GIF"])
def test_an_environment_that_renders_itself_is_filmed_with_its_active_skill(tmp_path, name):
    cli_json("run", write(tmp_path, LAMP), "--video", tmp_path / "new" / name)
    frames = frames_of(tmp_path / "new" / name)

    assert [frame[100, 240].argmax() for frame in frames[:7]] == [0, 0, 0, 1, 1, 1, 1]
    changes = [tick for tick in range(1, 7) if differ(frames[tick][NAME], frames[tick - 1][NAME])]
    assert changes == [3, 6]
    assert [path.name for path in (tmp_path / "new").iterdir()] == [name]


@pytest.mark.skipif(not find_library("OSMesa"), reason="needs libosmesa6")
def test_a_mujoco_environment_is_filmed_without_a_screen(tmp_path, monkeypatch):
    for variable in ("DISPLAY", "MUJOCO_GL"):
        monkeypatch.delenv(variable, raising=False)
    fall = 'Procedure(o.Skill("fall", Idle()), environment="Walker2d-v5", max_ticks=40)'
    process = spawn("run", write(tmp_path, fall), "--video", tmp_path / "film.mp4")
    _, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors

    first, *_, last = frames = frames_of(tmp_path / "film.mp4")
    assert len(frames) == 4 + 10  # A frame per ten ticks, and the last one held.
    assert differ(first[:-30], last[:-30])


def test_what_cannot_be_filmed_is_refused_and_an_earlier_video_stays(tmp_path):
    video, sliders = tmp_path / "film.gif", write(tmp_path, "unlucky()")
    video.write_text("earlier")

    assert "rgb_array" in refusal("run", sliders, "--video", video)
    assert ".mp4 or .gif" in refusal("run", sliders, "--video", tmp_path / "film.avi")
    assert "cannot write" in refusal("run", sliders, "--video", video / "film.gif")
    assert "local" in refusal("run", sliders, "--video", video, "--runtime", "ros")
    assert "workers" in refusal("run", sliders, "--video", video, "--workers", 2)
    assert video.read_text() == "earlier"
    assert not list(tmp_path.glob(".*"))


def test_a_video_that_is_replaced_is_kept(tmp_path):
    (tmp_path / "film.gif").write_text("earlier")

    cli_json("run", write(tmp_path, LAMP), "--video", tmp_path / "film.gif")

    assert (tmp_path / "earlier/film-1/film.gif").read_text() == "earlier"
