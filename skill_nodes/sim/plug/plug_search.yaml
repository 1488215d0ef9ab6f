# As `plug`, but `seat` is a blind script: it finds the socket by touch.
version: 1
task: plug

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
    option: skill_nodes.skills.plug:SeatByTouch
    learnable: true
    observe: {keep: [tool_pose, tool_wrench, socket_pose]}
    action:
      compliant:
        frame: tool
        linear_speed: 0.1
        angular_speed: 1
        linear_damping: 6000
        angular_damping: 200
        max_force: 10
    max_seconds: 40

  release:
    option: skill_nodes.skills.plug:ReleasePlug
    observe: {keep: [tool_pose, gripper_position]}
    action: {compose: [cartesian, {actuators: gripper}]}
    max_seconds: 4

procedure:
  sequence: [pick, approach, seat, release]
