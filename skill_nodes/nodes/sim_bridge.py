"""The bridge to a simulation. It also publishes `/clock` and `joint_states`."""

from builtin_interfaces.msg import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from skill_nodes.nodes.bridge import Bridge
from skill_nodes.nodes.process import StackNode, run_node
from skill_nodes.options.world import World
from skill_nodes.procedures.loading import load_procedure


class _SimulatedBridge(Bridge):
    def __init__(self, node: StackNode, world: World, realtime: bool) -> None:
        super().__init__(node, world, realtime)
        self._clock = node.create_publisher(Clock, "/clock", 1)
        self._joint_states = node.create_publisher(JointState, "joint_states", 10)
        has_arm = "joint_positions" in world.spec.observations and "arm" in world.spec.groups
        self._joint_names = list(world.spec.groups["arm"].names) if has_arm else []
        self._tick_nanoseconds = round(1e9 / world.spec.rate)
        # ROS reads zero as "no clock yet". Time goes on through resets, so that it never goes back.
        self._nanoseconds = self._tick_nanoseconds

    def after_tick(self, moved: bool) -> None:
        self._nanoseconds += moved * self._tick_nanoseconds
        if self._clock.get_subscription_count():
            self._clock.publish(Clock(clock=self._stamp()))
        if self._joint_names and self._joint_states.get_subscription_count():
            state = JointState(
                name=self._joint_names,
                position=self.observation["joint_positions"].tolist(),
                velocity=self.observation["joint_velocities"].tolist(),
            )
            state.header.stamp = self._stamp()
            self._joint_states.publish(state)

    def _stamp(self) -> Time:
        seconds, nanoseconds = divmod(self._nanoseconds, 10**9)
        return Time(sec=seconds, nanosec=nanoseconds)


class SimBridge(StackNode):
    def __init__(self) -> None:
        super().__init__("bridge")

    def work(self) -> None:
        procedure = load_procedure(self.procedure_setting())
        robot = self.setting("robot", "", "The arm to simulate; empty for the procedure's own")
        realtime = self.setting("realtime", True, "Move on the clock instead of in lockstep")
        _SimulatedBridge(self, procedure.make_world(robot or None), realtime).serve()


def main() -> None:
    run_node(SimBridge)


if __name__ == "__main__":
    main()
