# Pick a ball up and throw it straight up to 2 m.
version: 1
environment: skill_nodes/JacoToss-v0

skills:
  toss:
    option: {onnx: jaco_toss.onnx}
    observe:
      keep: [joint_positions, joint_velocities, ball_position, ball_velocity, hand_position]
    reward: observed
    learnable: true
    fail_when: {threshold: {of: failed, above: 0}}
    succeed_when: {threshold: {of: progress, above: 4}}

procedure: toss
