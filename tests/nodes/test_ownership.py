from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_nodes.nodes.protocol.ownership import MAX_COMMAND_AGE, Lease, Ownership
from skill_nodes.robots.profile import load_profile

WORLD = load_profile("jaco").world_spec(())


@pytest.fixture
def endings():
    return {}


@pytest.fixture
def ownership(endings):
    ownership = Ownership(WORLD, lambda lease, reason: endings.update({lease.id: reason.text}))
    ownership.observed(0, now=0.0)
    return ownership


def claimed(ownership, lease_id, groups=("gripper",), **details):
    lease = Lease(lease_id, f"holder{lease_id}", groups, **details)
    ownership.claim(lease)
    return lease


IDS = st.integers(1, 6)
GROUPS = st.sampled_from([(), ("arm",), ("gripper",), ("arm", "gripper")])


@given(st.lists(st.tuples(IDS, GROUPS, st.integers(0, 6), st.floats(0, 2)) | IDS, max_size=30))
def test_no_group_has_two_owners_and_no_lease_comes_back(events):
    ended = set()
    ownership = Ownership(WORLD, lambda lease, reason: ended.add(lease.id))
    for event in events:
        if isinstance(event, int):
            ownership.revoke(event, "released")
            ended.add(event)
        else:
            claimed(ownership, event[0], event[1], supervisor=event[2], heard=event[3])
        leases = ownership.leases
        owners = Counter(group for lease in leases.values() for group in lease.groups)
        assert all(count == 1 for count in owners.values())
        assert not ended & leases.keys()
        assert all(lease.supervisor in (0, *leases) for lease in leases.values())


def test_a_second_claim_is_refused_with_the_owners_name(ownership, endings):
    claimed(ownership, 1)
    claimed(ownership, 2)

    assert endings == {2: "gripper is owned by holder1"}


def test_late_repeated_and_early_commands_are_dropped(ownership):
    lease = claimed(ownership, 1)
    ownership.observed(1, now=0.02)

    assert ownership.drive(lease, 1, [0.5])
    assert not any(ownership.drive(lease, tick, [0.9]) for tick in (0, 1, 2))
    assert lease.command["gripper"] == [0.5]


def test_a_command_goes_stale_with_the_observation_that_it_answered(ownership):
    lease = claimed(ownership, 1)
    ownership.drive(lease, 0, [7.0])

    assert lease.command["gripper"] == [1.0]
    assert ownership.fresh(MAX_COMMAND_AGE - 0.001, period=0.02) == [lease]
    assert ownership.fresh(MAX_COMMAND_AGE + 0.001, period=0.02) == []


@pytest.mark.parametrize("values", [[float("nan")], [float("inf")], [], [0.0, 0.0]])
def test_a_malformed_command_ends_the_lease(ownership, values):
    assert not ownership.drive(claimed(ownership, 1), 0, values)
    assert not ownership.leases


def test_lockstep_waits_for_every_paced_lease(ownership):
    claimed(ownership, 9, (), paced=False)
    assert not ownership.all_answered()
    gripper, arm = claimed(ownership, 1), claimed(ownership, 2, ("arm",))

    ownership.drive(gripper, 0, [0.0])
    assert not ownership.all_answered()
    ownership.drive(arm, 0, [0.0] * 6)
    assert ownership.all_answered()
