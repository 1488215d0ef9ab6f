import math

import pytest

from skill_nodes.runtime.pacing import Pace, Pacer


def ticks_within(pacer, seconds, now=0.0):
    count, end = 0, now + seconds
    while (now := now + pacer.delay(now)) < end:
        pacer.ticked(now)
        count += 1
    return count


@pytest.mark.parametrize("speed", [0.25, 1, 4])
def test_a_speed_holds_and_a_stall_is_not_made_up_for(speed):
    pacer = Pacer(rate=100)
    pacer.follow(Pace(speed))

    assert ticks_within(pacer, 1) == pytest.approx(100 * speed, abs=2)
    assert ticks_within(pacer, 1, now=60) == pytest.approx(100 * speed, abs=2)


def test_each_step_is_one_tick_however_often_the_pace_is_repeated():
    pacer, ticks = Pacer(rate=50), []
    for pace in [Pace(0, 0), Pace(0, 1), Pace(0, 1), Pace(0, 4), Pace(0, 0), Pace(math.nan, 0)]:
        pacer.follow(pace)
        ticks.append(ticks_within(pacer, 1))

    assert ticks == [0, 1, 0, 3, 0, 0]
