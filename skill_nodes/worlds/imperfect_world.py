"""A simulation as skills find it through noisy sensors and a slow link."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from skill_nodes.errors import DivergenceError, require_choice
from skill_nodes.options.batches import row_of
from skill_nodes.options.requests import TOOL_WRENCH
from skill_nodes.options.spec import Command, Observation, Stamps
from skill_nodes.options.world import Verdict, World
from skill_nodes.robots.kinematics import tool_state
from skill_nodes.robots.profile import Profile
from skill_nodes.robots.wrench import asks_to_tare
from skill_nodes.worlds.group import Ticked, Worlds
from skill_nodes.worlds.imperfections import Imperfections, about
from skill_nodes.worlds.noisy_channel import NoisyChannel, ticks_of_delay

_JOINTS = "joint_positions"


class _ImperfectState(NamedTuple):
    perfect: Any
    tick: int
    stamps: Stamps
    commands: tuple[Command, ...]
    channels: dict[str, NoisyChannel]


class ImperfectWorld(World):
    """Its judge, its physics and whatever else it does not define are those of `perfect`.

    Args:
        arm: If it has one. The tool's pose and Jacobian then follow from the joint positions that
            skills see, as on hardware.
    """

    def __init__(self, perfect: World, imperfections: Imperfections, arm: Profile | None) -> None:
        self.perfect, self.spec = perfect, perfect.spec
        self._imperfections, self._arm = imperfections, arm
        affected = set[str]()
        for kind in "noise", "bias", "delay", "dropout":
            for name in getattr(imperfections, kind):
                with about(kind, name):
                    require_choice("observation", name, self.spec.types)
                affected.add(name)
        # In the world's order, which has the joints before the tool.
        self._channels = {
            name: NoisyChannel(name, self.spec, imperfections)
            for name in self.spec.types
            if name in affected
        }
        self._command_delay = ticks_of_delay(imperfections.command_delay, self.spec.rate)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "perfect"), name)

    def around(self, perfect: World) -> "ImperfectWorld":
        """Another world of the same kind, with the same imperfections."""
        return ImperfectWorld(perfect, self._imperfections, self._arm)

    def fingerprint(self) -> dict[str, float]:
        return self.perfect.fingerprint()

    def reset(self, seed: int) -> Observation:
        self._tick = -1
        self._commands: tuple[Command, ...] = ({},) * self._command_delay
        for channel in self._channels.values():
            channel.restart(seed)
        return self.sense(self.perfect.reset(seed))

    def step(self, command: Command) -> Observation:
        return self.sense(self.perfect.step(self.send(command)))

    def send(self, command: Command) -> Command:
        """The first half of `step`: the command that arrives as this one leaves."""
        if self._commands:
            kept = {group: values.copy() for group, values in command.items()}
            command, self._commands = self._commands[0], (*self._commands[1:], kept)
        if TOOL_WRENCH in self._channels and asks_to_tare(command):
            self._channels[TOOL_WRENCH].remove_bias()
        return command

    def sense(self, truth: Observation) -> Observation:
        """The second half of `step`."""
        perfect, self._tick = self.perfect, self._tick + 1
        seen, stamps, now = dict(truth), dict(perfect.stamps), self._tick / self.spec.rate
        for name, channel in self._channels.items():
            seen[name], stamps[name] = channel.carry(seen[name], stamps.get(name, now))
            if name == _JOINTS and self._arm:
                stamps["tool_pose"] = stamps["tool_jacobian"] = stamps[name]
                if seen[name] is not truth[name]:
                    seen |= _tool(self._arm, seen[name], truth)
        self.stamps, self.ending, self.trip = stamps, perfect.ending, perfect.trip
        if self.trip:
            # What the failed skill has sent would trip it again, and fail the skill that follows.
            self._commands = ({},) * self._command_delay
        return seen

    def verdict(self) -> Verdict:
        return self.perfect.verdict()

    def qpos(self) -> list[float]:
        return self.perfect.qpos()

    def save(self) -> _ImperfectState:
        rest = self._tick, self.stamps, self._commands, _copied(self._channels)
        return _ImperfectState(self.perfect.save(), *rest)

    def restore(self, state: _ImperfectState) -> None:
        perfect, self._tick, self.stamps, self._commands, channels = state
        self.perfect.restore(perfect)
        self._channels = _copied(channels)
        self.ending, self.trip = self.perfect.ending, self.perfect.trip

    def close(self) -> None:
        self.perfect.close()


class ImperfectWorlds(Worlds):
    """Worlds like `first`, around those of `perfect`, whose physics stays in one batch."""

    members: Sequence[ImperfectWorld]

    def __init__(self, first: ImperfectWorld, perfect: Worlds) -> None:
        super().__init__([first.around(world) for world in perfect.members])
        self._perfect = perfect

    def step(self, command: Command, slots: Sequence[int]) -> Ticked:
        commands = {slot: row_of(command, row) for row, slot in enumerate(slots)}
        return self._ticked(slots, self.step_each(commands))

    def step_each(self, commands: Mapping[int, Command]) -> list[Observation | DivergenceError]:
        arriving = {slot: self.members[slot].send(command) for slot, command in commands.items()}
        return [
            truth if isinstance(truth, DivergenceError) else self.members[slot].sense(truth)
            for slot, truth in zip(commands, self._perfect.step_each(arriving), strict=True)
        ]

    def close(self) -> None:
        self._perfect.close()


def _tool(arm: Profile, joint_positions: Any, truth: Observation) -> Observation:
    pose, jacobian = tool_state(arm, joint_positions)
    if (
        pose[3:] @ truth["tool_pose"][3:] < 0
    ):  # A model may have learned from the quaternion's sign.
        pose[3:] *= -1
    return {"tool_pose": pose, "tool_jacobian": jacobian.ravel()}


def _copied(channels: Mapping[str, NoisyChannel]) -> dict[str, NoisyChannel]:
    return {name: copy.copy(channel) for name, channel in channels.items()}
