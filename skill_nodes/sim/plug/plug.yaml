# Seat a plug in a socket whose reported pose is wrong. Here `seat` reads the true poses.
version: 1
task: plug

imperfections:
  camera_pose:
    left: {linear: 0.002, angular: 0.015}
    right: {linear: 0.002, angular: 0.015}
  light: {brightness: [0.6, 1.2], direction: 0.5, tint: 0.1}
  color: {world: 0.15}
  background: 0.6

skills:
  pick:
    option: skill_nodes.skills.plug:PickPlug
    observe: {keep: [tool_pose, gripper_position, holder_pose]}
    action: {compose: [cartesian, {actuators: gripper}]}
    max_seconds: 10

  approach:
    option: skill_nodes.skills.plug:ApproachSocket
    observe: {keep: [tool_pose, socket_pose]}
    action: cartesian
    max_seconds: 8

  seat:
    option: skill_nodes.skills.plug:SeatByTruePoses
    learnable: true
    observe: {keep: [tool_pose, tool_wrench, true_plug_pose, true_socket_pose]}
    action:
      compliant:
        {frame: tool, angular_speed: 0.25, linear_damping: 6000, angular_damping: 200, max_force: 10}
    max_seconds: 10

  release:
    option: skill_nodes.skills.plug:ReleasePlug
    observe: {keep: [tool_pose, gripper_position]}
    action: {compose: [cartesian, {actuators: gripper}]}
    max_seconds: 4

procedure:
  sequence: [pick, approach, seat, release]
