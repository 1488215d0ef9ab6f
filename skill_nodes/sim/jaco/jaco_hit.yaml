# Hit a falling ball at the target on the wall.
version: 1
environment: skill_nodes/JacoHit-v0

skills:
  hit:
    option: {onnx: jaco_hit.onnx}
    observe:
      keep: [joint_positions, joint_velocities, ball_position, ball_velocity, hand_position]
    reward: observed
    learnable: true
    fail_when: {threshold: {of: failed, above: 0}}
    succeed_when: {threshold: {of: progress, above: 4}}

procedure: hit
