# `plug` with a `seat` that is learned from force and the arm's own state, for the Sawyer.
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
    option: {onnx: ../../models/plug_seat_by_touch.onnx}
    learnable: true
    observe:
      - keep: [tool_pose, tool_wrench, socket_pose]
      - touch_memory:TouchMemory
      - keep: [corner, contacts]
    action:
      compliant:
        frame: tool
        linear_speed: 0.1
        angular_speed: 1
        linear_damping: 6000
        angular_damping: 200
        max_force: 10
    max_seconds: 10
    teacher:
      option: feeling_teacher:FeelingTeacher
      observe:
        - keep: [tool_pose, tool_wrench, socket_pose, true_plug_pose, true_socket_pose]
        - touch_memory:TouchMemory

  release:
    option: skill_nodes.skills.plug:ReleasePlug
    observe: {keep: [tool_pose, gripper_position]}
    action: {compose: [cartesian, {actuators: gripper}]}
    max_seconds: 4

procedure:
  sequence: [pick, approach, seat, release]
