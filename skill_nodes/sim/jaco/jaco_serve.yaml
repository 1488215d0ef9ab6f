# Toss a ball, then hit it at the target on the wall as it comes down.
version: 1
environment: skill_nodes/JacoServe-v0

skills:
  # It hands over as soon as the ball has left the hand and passed 0.7 m.
  toss:
    option: {onnx: jaco_toss.onnx}
    observe: &seen
      keep: [joint_positions, joint_velocities, ball_position, ball_velocity, hand_position]
    reward: observed
    learnable: true
    fail_when: &failed {threshold: {of: failed, above: 0}}
    succeed_when:
      all_of:
        - threshold: {of: progress, above: 1}
        - threshold: {of: ball_position, index: 2, above: 0.7}

  hit:
    option: {onnx: jaco_hit.onnx}
    observe: *seen
    reward: observed
    learnable: true
    fail_when: *failed
    succeed_when: {threshold: {of: progress, above: 4}}

procedure:
  sequence: [toss, hit]

transitions:
  hit:
    option: {onnx: jaco_serve_to_hit.onnx}
    succeed_when: {steps: 100}
