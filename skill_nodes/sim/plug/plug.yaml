# Seat a plug in a socket whose reported pose is wrong. `seat` has learned to see and feel it.
version: 1
task: plug

imperfections:
  camera_pose:
    left: {linear: 0.002, angular: 0.015}
    right: {linear: 0.002, angular: 0.015}
  light: {brightness: [0.6, 1.2], direction: 0.5, tint: 0.1}
  color: {world: 0.15}
  background: 0.6
  # About what a real cell adds.
  delay: {left_image: 0.06, right_image: 0.06}
  command_delay: 0.04
  noise: {tool_wrench: {linear: 0.1, angular: 0.003}}
  bias: {tool_wrench: {linear: 0.3, angular: 0.005}}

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
    option: {onnx: plug_seat.onnx}
    learnable: true
    observe: {keep: [tool_wrench, left_image, right_image]}
    action:
      slice:
        names: [tool_vx, tool_vy, tool_vz, tool_wz]
        of:
          compliant:
            frame: tool
            linear_speed: 0.04
            angular_speed: 0.8
            linear_damping: 6000
            angular_damping: 200
            max_force: 6
    teacher:
      option: skill_nodes.skills.plug:SeatByTruePoses
      observe:
        - offset: {name: socket_offset, to: true_socket_pose, of: true_plug_pose}
        - keep: [socket_offset, tool_wrench]
    max_seconds: 10

  release:
    option: skill_nodes.skills.plug:ReleasePlug
    observe: {keep: [tool_pose, gripper_position]}
    action: {compose: [cartesian, {actuators: gripper}]}
    max_seconds: 4

procedure:
  sequence: [pick, approach, seat, release]
