# Run, and jump five curbs.
version: 1
environment: skill_nodes/WalkerHurdle-v0

skills:
  # `obstacle` reads 5.1 and 5.2 until the next one is in sight, and again once it is cleared.
  forward:
    option: {onnx: walker_forward.onnx}
    observe: {keep: [positions, velocities]}
    action: skill_nodes.skills.walker:Servos
    reward: observed
    learnable: true
    succeed_when: {threshold: {of: obstacle, index: 0, below: 5}}

  jump:
    option: {onnx: walker_jump.onnx}
    observe:
      - compute: {name: curb, size: 21, function: skill_nodes.skills.walker:curb_view}
      - keep: [positions, velocities, curb]
    action: skill_nodes.skills.walker:Servos
    reward: observed
    learnable: true
    # At first a foot that swings back can put the curb out of sight again.
    succeed_when:
      all_of: [{steps: 50}, {threshold: {of: obstacle, index: 0, above: 5}}]

procedure:
  repeat: {times: 5, do: {sequence: [forward, jump]}}

transitions:
  forward:
    option: {onnx: walker_hurdle_to_forward.onnx}
    succeed_when: {steps: 150}
  jump:
    option: {onnx: walker_hurdle_to_jump.onnx}
    succeed_when: {steps: 150}
