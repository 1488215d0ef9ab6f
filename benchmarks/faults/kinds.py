"""The faults. Each sends goals, does its harm at a drawn moment, and lifts it again."""

import signal
from functools import partial
from random import Random

from benchmarks.faults.bed import ENDLESS, Bed, Goal
from benchmarks.faults.rail import BREAKING_SEED

_DISTANCE = 5
_EPISODE = 0.35
"""About how long the procedure takes at that distance, from the goal to the result, in s."""


def end_node(number: signal.Signals, bed: Bed, rng: Random) -> str:
    node = rng.choice(list(bed.stack.plans))
    _get_under_way(bed, rng)
    bed.end(node, number)
    bed.pause(rng.choice([0, 0, 0, 1.1 * bed.patience]))
    bed.restart(node)
    return node


def freeze_node(bed: Bed, rng: Random) -> str:
    node = rng.choice(list(bed.stack.plans))
    _get_under_way(bed, rng)
    with bed.frozen(node):
        bed.pause(_outage(bed, rng))
    return node


def cancel_before_acceptance(bed: Bed, rng: Random) -> None:
    server = _server(rng)
    with bed.frozen("sequencer" if server == "sequencer" else f"skill_{server}"):
        bed.send(server, ENDLESS).call.cancel()
        bed.pause(rng.uniform(0, 0.3))


def cancel_during_acceptance(bed: Bed, rng: Random) -> None:
    goal = bed.send(_server(rng), ENDLESS)
    bed.pause(rng.uniform(0, 0.01))
    goal.call.cancel()


def cancel_after_acceptance(bed: Bed, rng: Random) -> None:
    _get_under_way(bed, rng, rng.choice([_DISTANCE, ENDLESS])).call.cancel()


def two_clients(bed: Bed, rng: Random) -> None:
    bed.send(_server(rng), _DISTANCE)
    bed.pause(rng.choice([0, rng.uniform(0, _EPISODE)]))
    bed.send(rng.choice(["sequencer", "out", "back"]), _DISTANCE, rival=True)


def misbehave(how: str, bed: Bed, rng: Random) -> None:
    bed.send(_server(rng), rng.randint(4, 12), misbehave=how)


def world_raises(bed: Bed, rng: Random) -> str:
    bed.send("sequencer", _DISTANCE, seed=BREAKING_SEED)
    bed.end("bridge")
    bed.restart("bridge")
    return "bridge"


def reset(bed: Bed, rng: Random) -> None:
    _get_under_way(bed, rng)
    bed.reset()


def packet_loss(bed: Bed, rng: Random) -> None:
    bed.link.lose(rng.uniform(0.05, 0.4))
    goal = bed.send(_server(rng), _DISTANCE)
    bed.result(goal)
    bed.link.lose(0)


def partition(bed: Bed, rng: Random) -> None:
    _get_under_way(bed, rng)
    bed.link.lose(1)
    bed.pause(_outage(bed, rng))
    bed.link.lose(0)


def _server(rng: Random) -> str:
    return rng.choice(["sequencer", "sequencer", "out"])


def _get_under_way(bed: Bed, rng: Random, distance: int = _DISTANCE) -> Goal:
    server = _server(rng)
    # A lone skill goes as far as the whole procedure does.
    goal = bed.send(server, distance if server == "sequencer" else 3 * distance)
    bed.pause(rng.uniform(0, _EPISODE))
    return goal


def _outage(bed: Bed, rng: Random) -> float:
    """Shorter or longer than the nodes' patience."""
    return rng.choice([rng.uniform(0.05, 0.3), rng.uniform(0.2, 1.3) * bed.patience])


# With how often each comes in a round.
ON_ONE_MACHINE = {
    "kill": (partial(end_node, signal.SIGKILL), 4),
    "terminate": (partial(end_node, signal.SIGTERM), 1),
    "freeze": (freeze_node, 4),
    "cancel before acceptance": (cancel_before_acceptance, 1),
    "cancel during acceptance": (cancel_during_acceptance, 1),
    "cancel after acceptance": (cancel_after_acceptance, 1),
    "two clients": (two_clients, 2),
    "skill raises": (partial(misbehave, "raise"), 1),
    "skill gives NaN": (partial(misbehave, "nan"), 1),
    "skill hangs": (partial(misbehave, "hang"), 1),
    "world raises": (world_raises, 1),
    "reset": (reset, 2),
}
ACROSS_A_LINK = {"packet loss": (packet_loss, 1), "partition": (partition, 1)}
