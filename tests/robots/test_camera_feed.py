"""A real camera's frames: which of them skills see, and when they stop the arm."""

from dataclasses import replace

import numpy as np
import pytest

from skill_nodes import InputError
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.clocks import Envelope
from skill_nodes.robots.hardware.live_sensors import LiveSensors
from skill_nodes.robots.hardware.profile import SHIPPED
from skill_nodes.robots.hardware.sensor_sections import CellSensors, TopicSensor

NAME, TICK = "wrist_image", 0.02
SCENE = np.random.default_rng(0).integers(50, 200, (16, 16, 3), np.uint8)


def noisy(frame):
    return SCENE + np.random.default_rng(frame).integers(4, size=SCENE.shape, dtype=np.uint8)


class Watch:
    """The bridge's ticks, with a camera at 30 Hz that is 60 ms late. `picture` may give None."""

    def __init__(self, picture, rate=10, turning=0.0, stalls=(), **settings):
        camera = TopicSensor(
            topic="camera", shape=SCENE.shape, dtype="uint8", rate=rate, **settings
        )
        hardware = replace(load_hardware(), sensors=CellSensors(others={NAME: camera}))
        sensors, rng = LiveSensors(hardware), np.random.default_rng(0)
        self.picture, self.unpacked, self.seen, self.problems = picture, [], [], {}
        self.feed, frame = sensors.cameras[NAME], 0
        for tick in (tick for tick in range(3, 200) if tick not in stalls):
            now = 100 + tick * TICK
            joints = Envelope("joint_states", now, now, now)
            sensors.receive_joints(hardware.arm.joints, [turning * tick * TICK] * 7, (), joints)
            while (sent := 100 + frame / 30 + 0.06) <= now:
                stamp = sent - 0.06 + rng.uniform(-0.003, 0.003)
                if picture(frame) is not None:
                    envelope = Envelope("camera", stamp, sent, sent, frame + 1)
                    sensors.receive_frame(NAME, lambda k=frame: self.unpack(k), envelope)
                frame += 1
            sensors.process(now)
            if problem := sensors.declared[NAME].problem(now):
                self.problems[round(tick * TICK, 2)] = problem
            self.seen.append(sensors.next_frames()[NAME])

    def unpack(self, frame):
        self.unpacked.append(frame)
        if self.picture(frame).shape != SCENE.shape:
            raise InputError("it is wrongly sized")
        return self.picture(frame)


def test_only_the_frames_that_are_used_are_unpacked():
    watch = Watch(noisy)

    assert not watch.problems and not watch.feed.lost
    assert set(np.diff(watch.unpacked[2:])) == {3}


@pytest.mark.parametrize("rate", [30, None])
def test_a_camera_at_the_sensors_rate_loses_no_frame(rate):
    watch = Watch(noisy, rate, stalls=range(50, 54) if rate else ())

    assert watch.unpacked == list(range(len(watch.unpacked))) and not watch.feed.lost
    assert len({id(picture) for picture in watch.seen}) == len(watch.unpacked) > 115


def test_lost_frames_are_counted():
    watch = Watch(
        lambda frame: None if frame in (20, 21) else noisy(frame), 30, stalls=range(90, 110)
    )

    assert watch.feed.lost == watch.unpacked[-1] + 1 - len({id(each) for each in watch.seen}) > 2


@pytest.mark.parametrize(
    ("fault", "name"),
    [
        (lambda _: None, "frames are missing"),
        (lambda frame: noisy(frame) - SCENE, "it is black"),
        (lambda _: noisy(59), "it is frozen"),
        (lambda frame: noisy(frame)[:8], "wrongly sized"),
    ],
)
def test_a_fault_is_named_in_time_and_never_shown(fault, name):
    watch = Watch(lambda frame: fault(frame) if 60 <= frame < 90 else noisy(frame))

    assert 2.1 < min(watch.problems) <= 2.32 and max(watch.problems) < 3.1
    assert all(name in problem for problem in watch.problems.values())
    assert all(each.shape == SCENE.shape and each.min() >= 50 for each in watch.seen)


def test_one_bad_frame_is_passed_over():
    for bad in (60, 61, 62):
        assert not Watch(
            lambda frame, bad=bad: SCENE[:8] if frame == bad else noisy(frame)
        ).problems


def test_a_noiseless_camera_may_look_at_a_still_scene():
    def sliding(frame):
        return np.roll(SCENE, min(frame, 40), axis=0)

    def fading(frame):
        return SCENE - min(frame, 40)

    for picture in (sliding, fading, lambda _: SCENE):
        assert not Watch(picture).problems


def test_a_picture_that_never_changed_is_frozen_once_the_arm_moves_or_if_told_so():
    def still(_):
        return SCENE

    assert "though the arm has moved" in Watch(still, turning=0.1).problems[0.7]
    assert not Watch(still, turning=0.1, freeze_check="none").problems
    assert "frozen" in Watch(still, freeze_check="strict").problems[0.3]


def test_the_shipped_cell_of_plug_has_its_simulated_cameras(tmp_path):
    cell = load_hardware(path=SHIPPED / "sawyer_plug.yaml").world_spec()
    (path := tmp_path / "look.yaml").write_text(
        "{version: 1, task: plug, procedure: look, skills: {look: "
        "{option: constant, observe: {keep: [left_image, right_image, tool_wrench]}}}}"
    )
    real, simulated = load_procedure(str(path)), load_procedure(str(path))
    world = simulated.make_world().spec

    real.prepare(cell, real=True)
    simulated.prepare(world)

    real.skill("look").spec.require_match(simulated.skill("look").spec, "a model")
    for name, camera in world.cameras.items():
        assert cell.cameras[name].fx == pytest.approx(camera.fx, rel=1e-4)
