"""The recorder's joining of ticks and steps, whatever the network does to their order."""

import math
import time
from array import array

import numpy as np
import pytest
from skill_interfaces import msg

from skill_nodes.nodes.protocol.collation import Collator
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.spec import ActionSpec, WorldSpec
from skill_nodes.recording import messages
from skill_nodes.recording.reader import read_messages
from skill_nodes.recording.recording import Recording
from skill_nodes.recording.world_reader import WorldReader

PERIOD = 20_000_000
TYPES = {"x": ObservationSpec((1,)), "slow": ObservationSpec((1,), rate=1.0)}
GROUPS = {"arm": ActionSpec(("v",), (-1.0,), (1.0,))}
WORLD = WorldSpec("rail", 50.0, {"x": 1, "slow": 1}, GROUPS, types=TYPES)
STEPS = messages.steps_topic("push")


def ticks(serial, count, episode=7, first=0, clock=0, holder="skills/push"):
    """Of one goal. `x` is the serial number, and `slow` is read at the claim alone."""
    claimed = [msg.Reading(name="slow", data=array("B", np.float64(serial).tobytes()))]
    return [
        msg.Tick(
            serial=serial + index,
            tick=first + index,
            clock=clock and clock + index * PERIOD,
            holders=[holder],
            episodes=[episode],
            values=[float(serial + index)],
            readings=[] if index else claimed,
            groups=["arm"],
            commands=[0.5],
        )
        for index in range(count)
    ]


def step(tick, episode=7):
    """Only where it belongs is read."""
    return b"\0\1\0\0" + np.array([episode, 0, tick], "<u8").tobytes()


@pytest.fixture
def bag(tmp_path):
    with Recording(tmp_path) as recording:
        yield recording


def seen(bag, steps):
    """For each step, `x` before and after it; None without a world."""
    bag.close()
    times = [m.time for m in read_messages(bag.folder) if m.type == messages.STEP_TYPE]
    assert times == sorted(times)
    reader = WorldReader(bag.folder, WORLD)
    worlds = [reader.read(e, [k], [at]) for (k, e), at in zip(steps, times, strict=True)]
    return [world and world.observations["x"][:, 0].tolist() for world in worlds]


def collate(bag, arrivals, steps):
    collator = Collator(bag, WORLD)
    for each in steps:
        collator.add(STEPS, step(*each))
    for arrival in arrivals:
        collator.write(time.monotonic())
        collator.add_ticks([arrival])
    collator.write(math.inf)
    return seen(bag, steps)


def test_steps_wait_for_ticks_that_come_after_them(bag):
    assert collate(bag, ticks(10, 3), [(0, 7), (1, 7)]) == [[10, 11], [11, 12]]


def test_after_a_lost_tick_no_step_has_a_world_until_the_next_claim(bag):
    """The lost message may have held a new slow reading."""
    first, second = ticks(10, 6), ticks(16, 2, episode=8)
    del first[2]

    found = collate(bag, first + second, [(0, 7), (1, 7), (4, 7), (0, 8)])

    assert found == [[10, 11], None, None, [16, 17]]


def test_one_episode_id_on_either_side_of_a_reset_keeps_its_worlds_apart(bag):
    arrivals = ticks(10, 3, holder="skills/other") + ticks(13, 3) + ticks(16, 3)

    found = collate(bag, arrivals, [(0, 7), (1, 7), (0, 7), (1, 7)])

    assert found == [[13, 14], [14, 15], [16, 17], [17, 18]]


def test_an_episode_may_begin_on_the_last_tick_of_another(bag):
    arrivals = ticks(10, 2) + ticks(11, 2, episode=8, first=1)

    assert collate(bag, arrivals, [(0, 7), (1, 8)]) == [[10, 11], [11, 12]]


def test_time_follows_the_bridges_clock_but_not_back_when_it_restarts(bag):
    date = 1_700_000_000 * 10**9
    arrivals = ticks(10, 2, first=500, clock=date) + ticks(900, 2, episode=8, clock=PERIOD)

    assert collate(bag, arrivals, [(500, 7), (0, 8)]) == [[10, 11], [900, 901]]
    times = {message.time for message in read_messages(bag.folder)}
    assert times == {date + tick * PERIOD for tick in range(4)}
