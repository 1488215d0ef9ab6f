"""Each faulty recording gives the true values, or a refusal whose mapping line then gives them."""

import math
import re
from itertools import count

import numpy as np
import pytest
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from ruamel.yaml import YAML

from skill_nodes.errors import InputError
from skill_nodes.options.poses import compose, inverse, invert, rotate
from skill_nodes.recording.importing.bags import topics
from skill_nodes.recording.importing.bags.reading import read_signals
from skill_nodes.recording.importing.mapping import load_mapping
from skill_nodes.recording.importing.series import wrapped
from skill_nodes.recording.importing.timeline import Timeline
from skill_nodes.recording.storage import records
from skill_nodes.robots.kinematics import tool_pose
from tests.recording.rosbag2_forms import write_bag
from tests.recording.takes import (
    BASE,
    HOME,
    JACO,
    JOINTS,
    TF,
    angles,
    block,
    closure,
    during,
    every,
    fingers,
    joint_states,
    lists,
    poses,
    recorded,
    speeds,
    switches,
    trajectory,
    transforms,
    twist,
    twists,
)
from tests.recording.teleoperation import nanoseconds
from tests.support import cli_json, refusal

DEGREES = 180 / math.pi
ARM = {"arm": {"mode": "measured"}, "gripper": {"mode": "none"}, "objects": {}}
BLOCK = ARM | {"objects": {"block": "block"}}
ON_TF = ARM | {"objects": {"block": {"frame": "tag"}}}
GRIPPER = ARM | {"gripper": {"mode": "position", "topic": "grip"}}
BINARY = ARM | {"gripper": {"mode": "binary", "topic": "grip"}}
VELOCITY, POSITION, TWIST, TRAJECTORY = (
    ARM | {"arm": {"mode": mode, "topic": "commands"}}
    for mode in ("velocity", "position", "twist", "trajectory")
)
CAMERA = (0.3, -0.2, 0.9, 0.0, 1.0, 0.0, 0.0)
ORIGIN = np.array([0, 0, 0, 1, 0, 0, 0])
SWAPPED = [2, 0, 1, 3, 4, 5]


class Imported:
    """The ticks from 0.1 s to 2.6 s at which nothing is missing."""

    def __init__(self, bag, mapping):
        groups = ["arm", "gripper"] if mapping.hardware.gripper else ["arm"]
        timeline = Timeline(read_signals(bag, mapping, groups), mapping, groups)
        ticks = timeline.ticks(0.1, 2.6)
        kept = np.flatnonzero(~np.any(list(ticks.missing.values()), axis=0))
        self.times, self.lost, self.notes = ticks.times[kept], 126 - len(kept), timeline.notes
        self._rows = [ticks.observe(tick) for tick in kept]
        for tick, row in zip(kept, self._rows, strict=True):
            row |= ticks.command(tick, row)

    def __getitem__(self, name):
        return np.array([row[name] for row in self._rows])

    def expect(self, name, truth, tolerance, ahead=0.0):
        true = np.array([np.atleast_1d(truth(time + ahead)) for time in self.times])
        errors = np.abs(self[name] - true)
        if ahead:  # The last tick before a gap gives no step.
            errors = errors[:-1][np.diff(self.times) < 0.03]
        assert errors.max() < tolerance, name

    def expect_the_truth(self, lost=0):
        assert self.lost == pytest.approx(lost, abs=3 if lost else 0)
        self.expect("joint_positions", angles, 0.01)
        self.expect("joint_velocities", speeds, 0.04)
        self.expect("arm", speeds, 0.04, ahead=0.01)
        if "block_pose" in self._rows[0]:
            self.expect("block_pose", block, 0.004)
        if "gripper" in self._rows[0]:
            self.expect("gripper_position", closure, 0.05)
            self.expect("gripper", lambda time: float(time > 1), 0.01, ahead=0.01)


@pytest.fixture
def imported(tmp_path):
    numbers = count()

    def run(sent, settings):
        bag = tmp_path / f"bag_{next(numbers)}"
        write_bag(bag, [one.raw() for one in sorted(sent, key=lambda one: one.time)])
        return Imported(bag, load_mapping(saved(settings, tmp_path), "jaco"))

    return run


def saved(settings, folder):
    YAML().dump({"version": 1, **settings}, folder / "mapping.yaml")
    return folder / "mapping.yaml"


def mended(settings, error):
    """With the first line that the refusal offers."""
    line = YAML(typ="safe").load(re.search(r"`(\w+: [^`]+)`", str(error))[1])
    [(key, value)] = line.items()
    return settings | {key: settings.get(key, {}) | value if isinstance(value, dict) else value}


def scaled(function, factor):
    return lambda time: np.multiply(function(time), factor)


def arm_and(*others):
    return [one for sent in (joint_states(), *others) for one in sent]


def grips(open_, closed):
    return lists(lambda t: [closed if t > 1 else open_], "/grip", every(50))


def in_camera(time):
    return compose(invert(CAMERA), block(time))


def wrist(time):
    return tool_pose(JACO.profile, angles(time))


def tool_twist(time):
    to_tool, values = inverse(wrist(time)[3:]), twist(time)
    return *rotate(to_tool, values[:3]), *rotate(to_tool, values[3:])


def second_driver(**form):
    return joint_states(lambda t: angles(t) + 0.1, times=every(100, 0.004), **form)


def one_joint(factor):
    """The fifth joint goes both ways."""
    return np.where(np.arange(6) == 4, factor, 1)


def tracked(pose, seed=0):
    rng = np.random.default_rng(seed)
    return poses(lambda time: pose(time) + rng.normal(0, 5e-4, 7))


def stand_in(pose):
    return joint_states(lambda t: pose, None, times=every(10, 0.004))


TRUE = {
    "nothing wrong": lambda: (arm_and(poses(), lists()), VELOCITY | {"objects": BLOCK["objects"]}),
    # Equal values in different forms
    "wrapped at pi": lambda: (joint_states(lambda t: wrapped(angles(t))), ARM),
    "wrapped at zero": lambda: (joint_states(lambda t: angles(t) % math.tau), ARM),
    "wrapped, no velocities": lambda: (joint_states(lambda t: wrapped(angles(t)), None), ARM),
    "wrapped targets": lambda: (arm_and(lists(lambda t: wrapped(angles(t + 0.01)))), POSITION),
    "wrapped trajectory": lambda: (
        arm_and(trajectory(lambda t: wrapped(angles(t)), 3)),
        TRAJECTORY,
    ),
    "negated quaternions": lambda: (arm_and(poses(scaled(block, [1] * 3 + [-1] * 4))), BLOCK),
    "flipping quaternions": lambda: (
        arm_and(poses(during(1, 2, scaled(block, [1] * 3 + [-1] * 4), block))),
        BLOCK,
    ),
    "long quaternions": lambda: (arm_and(poses(scaled(block, [1] * 3 + [2] * 4))), BLOCK),
    # Readings that no arm or tracker could produce
    "degrees": lambda: (joint_states(scaled(angles, DEGREES), scaled(speeds, DEGREES)), ARM),
    "wrapped degrees": lambda: (joint_states(lambda t: wrapped(angles(t)) * DEGREES), ARM),
    "millimetres": lambda: (arm_and(poses(scaled(block, [1000] * 3 + [1] * 4))), BLOCK),
    "joints jump to zero": lambda: (joint_states(during(1, 1.05, lambda t: [0] * 6, angles)), ARM),
    "joints start at zero": lambda: (
        joint_states(during(-1, 0.05, lambda t: [0] * 6, angles)),
        ARM,
    ),
    "a joint's glitch": lambda: (joint_states(during(1, 1.03, lambda t: HOME + 1, angles)), ARM),
    "a marker's glitch": lambda: (arm_and(poses(during(1, 1.1, lambda t: CAMERA, block))), BLOCK),
    # Sources that disagree
    "zero velocities": lambda: (joint_states(velocity=scaled(speeds, 0)), ARM),
    "velocities drop out": lambda: (
        joint_states(velocity=during(1, 2, scaled(speeds, 0), speeds)),
        ARM,
    ),
    "NaN velocities": lambda: (joint_states(velocity=scaled(speeds, math.nan)), ARM),
    "velocities in deg/s": lambda: (joint_states(velocity=scaled(speeds, DEGREES)), ARM),
    "unsigned velocities": lambda: (joint_states(velocity=lambda t: abs(speeds(t))), ARM),
    "top speeds as velocities": lambda: (joint_states(velocity=lambda t: [0.6] * 6), ARM),
    "a stand-in at zero": lambda: (arm_and(stand_in(0 * HOME)), ARM),
    "a stand-in nearby": lambda: (arm_and(stand_in(HOME)), ARM),
    "a stand-in of the same form": lambda: (
        arm_and(joint_states(lambda t: HOME + 0.3, times=every(100, 0.004))),
        ARM,
    ),
    "a relay": lambda: (
        arm_and(joint_states(lambda t: angles(t - 0.05), None, times=every(50, 0.004))),
        ARM,
    ),
    "a mirrored finger": lambda: (
        arm_and(fingers(lambda t: np.array([1, -1, 1]) * (0.35 + closure(t))), grips(0.35, 1.35)),
        GRIPPER,
    ),
    "a finger's glitch": lambda: (
        arm_and(fingers(during(2, 2.1, lambda t: [0] * 3, lambda t: [0.35 + closure(t)] * 3)))
        + grips(0.35, 1.35),
        GRIPPER,
    ),
    "one velocity's sign": lambda: (
        joint_states(velocity=scaled(speeds, one_joint(-1))) + lists(),
        VELOCITY,
    ),
    "an idle second commander": lambda: (
        arm_and(lists(), lists(scaled(speeds, 0), times=every(10, 0.005))),
        VELOCITY,
    ),
    "inches, as stated": lambda: (
        arm_and(poses(scaled(block, [1 / 0.0254] * 3 + [1] * 4))),
        BLOCK | {"units": {"block": 0.0254}},
    ),
    "centimetres, as stated": lambda: (
        arm_and(poses(scaled(block, [100] * 3 + [1] * 4))),
        BLOCK | {"units": {"block": "cm"}},
    ),
    "commands in deg/s": lambda: (arm_and(lists(scaled(speeds, DEGREES))), VELOCITY),
    "targets in degrees": lambda: (arm_and(lists(lambda t: angles(t + 0.01) * DEGREES)), POSITION),
    "twists in mm/s": lambda: (arm_and(twists(scaled(twist, [1000] * 3 + [1] * 3))), TWIST),
    "twists in mm/s and deg/s": lambda: (
        arm_and(twists(scaled(twist, [1000] * 3 + [DEGREES] * 3))),
        TWIST,
    ),
    "a joystick's twists": lambda: (arm_and(twists(scaled(twist, [5] * 3 + [2] * 3))), TWIST),
    "speed scaling": lambda: (arm_and(lists(scaled(speeds, 2.7))), VELOCITY),
    "speed scaling that changes": lambda: (
        arm_and(lists(during(1.5, 9, scaled(speeds, 2.5), speeds))),
        VELOCITY,
    ),
    "a slowed trajectory": lambda: (arm_and(trajectory(lambda t: angles(3 * t), 1)), TRAJECTORY),
    "`joints` in a list's order": lambda: (
        arm_and(lists(lambda t: speeds(t)[SWAPPED])),
        VELOCITY | {"arm": VELOCITY["arm"] | {"joints": [JOINTS[n] for n in SWAPPED]}},
    ),
    # Clocks and rates
    "zero stamps": lambda: (joint_states(velocity=None, stamp=lambda t: None), ARM),
    "whole seconds": lambda: (
        joint_states(velocity=None, stamp=math.floor) + poses(stamp=math.floor),
        BLOCK,
    ),
    "tenths of seconds": lambda: (joint_states(velocity=None, stamp=lambda t: t // 0.1 / 10), ARM),
    "one stamp": lambda: (joint_states(velocity=None, stamp=lambda t: 0.5), ARM),
    "unsteady stamps": lambda: (joint_states(stamp=lambda t: t + 0.008 * math.sin(200 * t)), ARM),
    "a clock that is set back": lambda: (joint_states(stamp=lambda t: t - 9 * (t > 1.3)), ARM),
    "other clocks": lambda: (
        joint_states(stamp=lambda t: t - 1e9) + poses(stamp=lambda t: t + 0.5),
        BLOCK,
    ),
    "bunches without stamps": lambda: (
        recorded(
            joint_states(stamp=lambda t: None), lambda t: math.ceil(t * 20 - 1e-6) / 20 + t / 1e4
        ),
        ARM,
    ),
    "a recorder that stalls": lambda: (
        recorded(joint_states(), lambda t: 1.3 if 1 < t < 1.3 else t),
        ARM,
    ),
    "old readings under new stamps": lambda: (
        joint_states(lambda t: angles((t + 1e-6) // 0.05 / 20), None),
        ARM,
    ),
    "a late tracker": lambda: (arm_and(recorded(poses(), lambda t: t + 0.2)), BLOCK),
    "a slow simulation": lambda: (recorded(arm_and(lists()), lambda t: 2.5 * t), VELOCITY),
    "a fast simulation": lambda: (recorded(arm_and(poses()), lambda t: 0.7 * t), BLOCK),
    "stamps at a wrong pace": lambda: (joint_states(stamp=lambda t: t / 2), ARM),
    # TF
    "a frame": lambda: (arm_and(transforms(BASE, "tag", block)), ON_TF),
    "a frame named as a topic": lambda: (arm_and(transforms(BASE, "block", block)), BLOCK),
    "a fixed camera": lambda: (
        arm_and(poses(in_camera, frame="camera"), transforms(BASE, "camera", lambda t: CAMERA, 0)),
        BLOCK,
    ),
    "a camera on the wrist": lambda: (
        arm_and(
            transforms(BASE, "wrist", wrist, 47),
            transforms("wrist", "tag", lambda t: compose(invert(wrist(t)), block(t))),
        ),
        ON_TF,
    ),
    "a base that is tracked too, in mm": lambda: (
        arm_and(
            transforms("room", BASE, scaled(lambda t: invert(CAMERA), [1000] * 3 + [1] * 4)),
            transforms("room", "tag", scaled(in_camera, [1000] * 3 + [1] * 4)),
        ),
        ON_TF,
    ),
}
MENDED = {
    "moves 0.2 times": lambda: (arm_and(lists(scaled(speeds, one_joint(5)))), VELOCITY),
    "moves 2 times": lambda: (arm_and(lists(scaled(speeds, one_joint(0.5)))), VELOCITY),
    "go opposite ways": lambda: (joint_states(velocity=scaled(speeds, one_joint(-1))), ARM),
    "several publishers": lambda: (
        arm_and(lists(), lists(scaled(speeds, -1), times=every(50, 0.005))),
        VELOCITY,
    ),
    "velocities: derived": lambda: (joint_states(velocity=scaled(speeds, 2)), ARM),
    "publishers: [1]": lambda: (arm_and(second_driver(effort=[0] * 6)), ARM),
    "that starts at": lambda: (arm_and(second_driver()), ARM),
    "order: [j2n6s300_joint_3": lambda: (arm_and(lists(lambda t: speeds(t)[SWAPPED])), VELOCITY),
    "is not where": lambda: (arm_and(lists(lambda t: angles(t + 0.01)[SWAPPED])), POSITION),
    "scale: [1, -1, 1": lambda: (arm_and(lists(scaled(speeds, [1, -1, 1, 1, 1, 1]))), VELOCITY),
    "frame: tool": lambda: (arm_and(twists(tool_twist)), TWIST),
    "delay: 0.": lambda: (arm_and(lists(lambda t: speeds(t + 0.9), times=every(50))), VELOCITY),
    "delay: -0.": lambda: (arm_and(recorded(lists(), lambda t: t + 0.5)), VELOCITY),
    "mode: measured": lambda: (arm_and(lists(scaled(speeds, 0))), VELOCITY),
    "do not explain": lambda: (arm_and(lists(lambda t: np.cos(t + np.arange(6)) / 5)), VELOCITY),
    "mode: twist": lambda: (arm_and(twists()), VELOCITY),
    "run at 0.5": lambda: (recorded(joint_states(velocity=None), lambda t: 2 * t), ARM),
    "after its stamps": lambda: (arm_and(recorded(poses(), lambda t: t + 0.6)), BLOCK),
    "stale_after": lambda: (joint_states(times=every(8)), ARM),
    "{frame: tag}": lambda: (arm_and(transforms(BASE, "tag", block)), BLOCK),
    "base_frame: base": lambda: (arm_and(poses(frame="base")), BLOCK),
    "commands: {open: 1.35": lambda: (arm_and(fingers(), grips(1.35, 0.35)), GRIPPER),
    "commands: {open: 0, closed: 255}": lambda: (arm_and(fingers(), grips(0, 255)), GRIPPER),
    "does not move with": lambda: (
        arm_and(fingers(lambda t: np.array([1, 1, 0]) * closure(t) + 0.35), grips(0.35, 1.35)),
        GRIPPER,
    ),
    "mode: binary": lambda: (arm_and(fingers(), switches((0, False), (1, True))), GRIPPER),
}
LOST = {
    "the origin": lambda: arm_and(poses(during(1, 1.5, lambda t: ORIGIN, block))),
    "all zeros": lambda: arm_and(poses(during(1, 1.5, scaled(block, 0), block))),
    "no rotation": lambda: arm_and(poses(during(1, 1.5, scaled(block, [1] * 3 + [0] * 4), block))),
    "a place of its own": lambda: arm_and(poses(during(1, 1.5, lambda t: CAMERA, block))),
    "a frozen marker": lambda: arm_and(poses(during(1, 1.5, lambda t: block(1), block))),
    "an old stamp": lambda: arm_and(
        poses(during(1, 1.5, lambda t: block(1), block), during(1, 1.5, lambda t: 1, float))
    ),
    "a frozen arm": lambda: joint_states(during(1, 1.5, lambda t: angles(1), angles)) + poses(),
    "a frozen encoder": lambda: (
        joint_states(during(1, 1.5, lambda t: [angles(1)[0], *angles(t)[1:]], angles)) + poses()
    ),
    "the identity": lambda: arm_and(
        poses(during(1, 1.5, lambda t: [*block(t)[:3], 1, 0, 0, 0], block))
    ),
    "millimetres for a while": lambda: arm_and(
        tracked(during(1, 1.5, scaled(block, [1000] * 3 + [1] * 4), block))
    ),
    "metres for a while": lambda: arm_and(
        poses(during(1, 1.5, block, scaled(block, [1000] * 3 + [1] * 4)))
    ),
    "the camera's origin": lambda: arm_and(
        poses(during(1, 1.5, lambda t: ORIGIN, in_camera), frame="camera"),
        transforms(BASE, "camera", lambda t: CAMERA, 0),
    ),
}
HOPELESS = {
    "its range is": lambda: (joint_states(lambda t: angles(t) * [1, 0, 1, 1, 1, 1]), ARM),
    "top speed": lambda: (joint_states(lambda t: angles(t) + np.eye(6)[0] * 3 * t, None), ARM),
    "too seldom": lambda: (joint_states(times=every(2)), ARM),
    "no usable value": lambda: (arm_and(poses(lambda t: ORIGIN)), BLOCK),
    "flickers": lambda: (arm_and(poses(), recorded(poses(lambda t: CAMERA, float), float)), BLOCK),
    "two markers": lambda: (
        arm_and(tracked(lambda t: block(t) + np.eye(7)[1] * 0.03 * (round(30 * t) % 2))),
        BLOCK,
    ),
    "does not show its unit": lambda: (arm_and(poses(scaled(block, [39.4] * 3 + [1] * 4))), BLOCK),
    "mix units": lambda: (joint_states(scaled(angles, [1, DEGREES, 1, 1, 1, 1]), None), ARM),
    "joint_5 have the wrong sign": lambda: (
        joint_states(scaled(angles, one_joint(-1))) + lists(),
        VELOCITY | {"arm": VELOCITY["arm"] | {"scale": one_joint(-1).tolist()}},
    ),
    "from both": lambda: (
        arm_and(transforms(BASE, "tag", block), transforms("camera", "tag", in_camera)),
        ON_TF,
    ),
    "joint_5 never moves": lambda: (
        joint_states(lambda t: np.where(np.arange(6) == 4, 1.5, angles(t)), None) + lists(),
        VELOCITY,
    ),
    "stay open": lambda: (arm_and(fingers(lambda t: [0.35] * 3), grips(0.35, 1.35)), GRIPPER),
    "open: 350, closed: 1350": lambda: (
        arm_and(fingers(lambda t: [350 + 1000 * closure(t)] * 3), grips(0.35, 1.35)),
        GRIPPER,
    ),
}


@pytest.mark.parametrize("fault", TRUE)
def test_the_true_values_are_found(imported, fault):
    imported(*TRUE[fault]()).expect_the_truth()


@pytest.mark.parametrize("words", MENDED)
def test_the_line_that_a_refusal_gives_mends_it(imported, words):
    sent, settings = MENDED[words]()
    with pytest.raises(InputError, match=re.escape(words)) as refused:
        imported(sent, settings)

    result = imported(sent, mended(settings, refused.value))

    result.expect_the_truth(lost=result.lost if "delay" in words else 0)
    assert result.lost < 45


@pytest.mark.parametrize("fault", LOST)
def test_what_a_sensor_did_not_see_is_a_gap(imported, fault):
    imported(LOST[fault](), BLOCK).expect_the_truth(lost=24)


@pytest.mark.parametrize("words", HOPELESS)
def test_nonsense_is_refused_with_its_cause(imported, words):
    with pytest.raises(InputError, match=re.escape(words)):
        imported(*HOPELESS[words]())


@pytest.mark.parametrize(
    ("sent", "settings", "words"),
    [
        (lambda: joint_states(lambda t: HOME) + lists(), VELOCITY, "never moved"),
        (lambda: joint_states(during(1, 9, lambda t: angles(t) + 1, angles)), ARM, "arm jumps"),
        (lambda: arm_and(poses(during(1, 9, lambda t: CAMERA, block))), BLOCK, "block jumps"),
    ],
)
def test_an_episode_that_cannot_be_trusted_is_left_out(imported, sent, settings, words):
    result = imported(sent(), settings)

    assert not len(result.times)
    assert words in result.notes[-1]


def test_silence_while_the_arm_rests_is_a_stop_and_no_gap(imported):
    def paused(time):
        return time - np.clip(time - 1, 0, 1)

    commands = lists(lambda t: speeds(paused(t)), times=[t for t in every(50) if not 1 < t < 2])

    result = imported(joint_states(lambda t: angles(paused(t)), None) + commands, VELOCITY)

    assert result.lost <= 2
    assert not result["arm"][(result.times > 1.3) & (result.times < 1.9)].any()


def test_a_tracker_of_positions_alone_needs_an_orientation(imported):
    sent = arm_and(poses(scaled(block, [1] * 3 + [0] * 4)))
    with pytest.raises(InputError, match="are not rotations") as refused:
        imported(sent, BLOCK)

    result = imported(sent, mended(BLOCK, refused.value))

    result.expect("block_pose", lambda time: [*block(time)[:3], 1, 0, 0, 0], 1e-6)


def test_a_static_frame_needs_no_fresh_reading(imported):
    result = imported(arm_and(transforms(BASE, "tag", block, 0)), ON_TF)

    assert not result.lost
    result.expect("block_pose", lambda time: block(0), 1e-9)


def test_a_binary_gripper_without_joint_states_stands_as_it_was_told(imported):
    sent = arm_and(switches((1.005, True), (2.005, False)))
    with pytest.raises(InputError, match="stands at first") as refused:
        imported(sent, BINARY)

    result = imported(sent, mended(BINARY, refused.value))

    assert not result.lost
    result.expect("gripper_position", lambda time: float(1.005 < time < 2.005), 1e-9)
    result.expect("gripper", lambda time: float(1.005 < time < 2.005), 1e-9, ahead=0.01)


def test_fingers_that_an_object_stops_one_by_one_agree(imported):
    stopped = fingers(lambda t: 0.35 + np.minimum(closure(t), [0.8, 0.3, 0.55]))

    result = imported(arm_and(stopped, grips(0.35, 1.35)), GRIPPER)

    assert (result.lost, result["gripper_position"][-1, 0]) == (0, pytest.approx(0.55))


@pytest.mark.parametrize("seed", range(20))
def test_a_clean_but_noisy_recording_is_never_refused(imported, seed):
    rng, step = np.random.default_rng(seed), 0.005
    clock = np.arange(-1, 4, step)
    waves = np.sin(rng.uniform(0.5, 5, 6) * clock[:, None] + rng.uniform(0, 6, 6))
    told = rng.choice([0, 0.02, 0.3, 0.3, 0.3]) * rng.uniform(0, 1, 6) * waves
    told = np.sign(told) * np.abs(told).max(axis=0) if rng.random() < 0.3 else told  # Keys
    told[np.abs(clock - rng.uniform(0, 3)) < rng.uniform(0, 0.5)] = 0
    scaling, rise = rng.choice([1, 1, rng.uniform(0.2, 0.7)]), rng.uniform(step, 0.12)
    wall, touching = (
        np.linalg.qr(rng.normal(size=(6, 6)))[0][:, : rng.choice([1, 2, 6])],
        clock < -9,
    )
    if rng.random() < 0.5:
        touching = np.abs(clock - rng.uniform(0, 3)) < rng.uniform(0.2, 0.7)
    moved = np.zeros_like(told)
    for index, wanted in enumerate(scaling * np.roll(told, rng.integers(0, 20), axis=0)):
        moved[index] = moved[index - 1] + (wanted - moved[index - 1]) * step / rise
        moved[index] -= touching[index] * wall @ (wall.T @ moved[index])
    sigma, delay, jitter = (
        rng.choice([1e-5, 1e-4, 1e-3]),
        rng.uniform(0, 0.05),
        rng.uniform(0, 0.02),
    )

    def sampled(rows, scatter=0.0):
        return lambda time: rows[round((time + 1) / step)] + rng.normal(0, scatter, rows.shape[1])

    course, mode = HOME + np.cumsum(moved, axis=0) * step, rng.choice(["velocity", "position"])
    if scaling < 1 or touching.any():
        mode = "velocity"
    targets = told if mode == "velocity" else HOME + np.cumsum(told, axis=0) * step
    velocity = sampled(moved, 10 * sigma) if rng.random() < 0.7 else None
    offset = rng.choice([0, -60, 1000])
    times = every(rng.choice([50, 100, 125]))
    sent = joint_states(sampled(course, sigma), velocity, lambda t: t + offset, times=times)
    sent += poses(lambda t: block(t) + rng.normal(0, 3 * sigma, 7), lambda t: t + offset)
    sent = recorded(sent, lambda t: t + delay + rng.uniform(0, jitter)) + lists(sampled(targets))
    kept = [one for one in sent if rng.random() > 0.03 or one.time < 0.05]

    result = imported(kept, BLOCK | {"arm": {"mode": str(mode), "topic": "commands"}})

    assert result.lost <= 3
    result.expect("joint_positions", sampled(course), 0.03)
    result.expect("block_pose", block, 0.03)
    if scaling == 1 and mode == "velocity":
        errors = result["arm"] - [sampled(told)(time + 0.02) for time in result.times]
        assert np.median(np.abs(errors).max(axis=1)) < 0.02


def write_ros1(path, sent, senders=(), compression=None):
    types = get_typestore(Stores.ROS1_NOETIC)
    types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    writer, links = Writer(path), {}
    if compression:
        writer.set_compression(Writer.CompressionFormat[compression])
    named = zip(sent, senders or ["/driver"] * len(sent), strict=True)
    with writer:
        for one, sender in sorted(named, key=lambda pair: pair[0].time):
            if (key := (one.topic, sender)) not in links:
                links[key] = writer.add_connection(
                    one.topic, one.kind, typestore=types, callerid=sender
                )
            data = types.serialize_ros1(one.message, one.kind)
            writer.write(links[key], nanoseconds(one.time), data)
    return path


@pytest.fixture
def command(tmp_path):
    """Imports whatever lies in `tmp_path / "old"`."""
    (tmp_path / "old").mkdir()
    (tmp_path / "guide.yaml").write_text(
        "version: 1\nrobot: jaco\nprocedure: guide\n"
        "skills: {guide: {option: constant, action: {actuators: arm}}}"
    )
    paths = "--bags", tmp_path / "old", "--mapping", saved(VELOCITY, tmp_path)
    return "bag", "import", tmp_path / "guide.yaml", "guide", *paths, "--out", tmp_path / "out"


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_a_ros_1_bag_gives_the_same_values(tmp_path, compression):
    sent = arm_and(lists(), transforms(f"/{BASE}", "/tag", block))
    bag = write_ros1(tmp_path / "take.bag", sent, compression=compression)
    mapping = load_mapping(saved(ON_TF | {"arm": VELOCITY["arm"]}, tmp_path), "jaco")

    Imported(bag, mapping).expect_the_truth()


def test_a_folder_of_ros_1_bags_is_imported_and_left_as_it_was(command, tmp_path):
    bags = [write_ros1(tmp_path / "old" / f"{n}.bag", arm_and(lists())) for n in range(2)]
    before = [bag.read_bytes() for bag in bags]

    summary = cli_json(*command)

    assert (summary["episodes"], summary["warnings"]) == (2, [])
    assert [bag.read_bytes() for bag in sorted((tmp_path / "old").iterdir())] == before


def test_a_ros_1_bag_names_the_publishers_that_disagree(command, tmp_path):
    senders = ["/driver"] * 450 + ["/gazebo"] * 300
    write_ros1(tmp_path / "old" / "take.bag", arm_and(lists(), second_driver()), senders)

    assert "2 is /joint_states from /gazebo" in refusal(*command)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: b"just some text",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-20],
        lambda data: data[:4400] + bytes(500) + data[4900:],
    ],
)
def test_a_damaged_ros_1_bag_is_refused(command, tmp_path, spoil):
    bag = write_ros1(tmp_path / "old" / "take.bag", arm_and(lists()), compression="BZ2")
    bag.write_bytes(spoil(bag.read_bytes()))

    assert "is damaged" in refusal(*command)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("module", "limit", "words"),
    [(records, "MAX_RECORD_BYTES", "over the limit"), (topics, "MAX_MESSAGES", "split it")],
)
def test_an_oversized_bag_is_refused(command, tmp_path, monkeypatch, module, limit, words):
    write_ros1(tmp_path / "old" / "take.bag", arm_and(lists()), compression="BZ2")
    monkeypatch.setattr(module, limit, 100)

    assert words in refusal(*command)


def test_an_episode_whose_commands_alone_are_wrong_is_left_out(command, tmp_path):
    flipped = arm_and(lists(scaled(speeds, one_joint(-1))))
    write_ros1(tmp_path / "old" / "0.bag", flipped)
    write_ros1(tmp_path / "old" / "1.bag", arm_and(lists()))

    summary = cli_json(*command)

    assert (summary["episodes"], summary["skipped"]) == (1, 1)
    assert "0.bag: left out the episode from 0.00 s" in summary["warnings"][0]


def test_commands_that_are_wrong_in_most_episodes_are_refused(command, tmp_path):
    for number, sign in enumerate((1, -1, -1)):
        sent = arm_and(lists(scaled(speeds, one_joint(sign))))
        write_ros1(tmp_path / "old" / f"{number}.bag", sent)

    assert re.search(r"1\.bag.*episode from 0.00 s.*opposite sign", refusal(*command))
    assert not (tmp_path / "out").exists()


def test_commands_that_were_never_followed_leave_no_bag(command, tmp_path):
    write_ros1(tmp_path / "old" / "take.bag", joint_states(lambda t: HOME) + lists())

    assert "the arm never moved" in refusal(*command)
    assert not (tmp_path / "out").exists()
