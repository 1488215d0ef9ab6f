# Lift a cube from the floor and hold it for 50 steps.
version: 1
environment: skill_nodes/JacoPick-v0

skills:
  pick:
    option: {onnx: jaco_pick.onnx}
    observe:
      keep: [joint_positions, joint_velocities, cube_pose, cube_velocity, hand_position]
    reward: observed
    learnable: true
    fail_when: {threshold: {of: failed, above: 0}}
    succeed_when: {threshold: {of: held_steps, above: 49}}

procedure: pick
