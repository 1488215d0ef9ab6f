# Run to and fro between two lines, and stand still after each crossing.
version: 1
environment: skill_nodes/WalkerPatrol-v0

skills:
  # `goal` is the signed distance to the next line, so a crossing that counts flips it to ±4.
  forward:
    option: {onnx: walker_forward.onnx}
    observe: {keep: [positions, velocities]}
    action: skill_nodes.skills.walker:Servos
    reward: observed
    learnable: true
    succeed_when: {threshold: {of: goal, below: -2}}

  backward:
    option: {onnx: walker_backward.onnx}
    observe: {keep: [positions, velocities]}
    action: skill_nodes.skills.walker:Servos
    reward: observed
    learnable: true
    succeed_when: {threshold: {of: goal, above: 2}}

  balance:
    option: {onnx: walker_balance.onnx}
    observe: {keep: [positions, velocities]}
    action: skill_nodes.skills.walker:Servos
    reward: observed
    learnable: true
    succeed_when:
      all_of:
        - steps: 100
        - threshold: {of: velocities, index: 0, above: -0.5, below: 0.5}
        - threshold: {of: positions, index: 0, above: 1}

procedure:
  sequence:
    - &cross
      if: {condition: {threshold: {of: goal, above: 0}}, then: forward, otherwise: backward}
    - repeat: {times: 4, do: {sequence: [balance, *cross]}}

transitions:
  forward:
    option: {onnx: walker_patrol_to_forward.onnx}
    observe: &with_goal {keep: [positions, velocities, goal]}
    succeed_when: {steps: 150}
  backward:
    option: {onnx: walker_patrol_to_backward.onnx}
    observe: *with_goal
    succeed_when: {steps: 150}
  balance:
    option: {onnx: walker_patrol_to_balance.onnx}
    succeed_when: {steps: 150}
