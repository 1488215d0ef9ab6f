# Run, and jump five curbs.
version: 1
environment: skill_nodes/WalkerHurdle-v0

skills:
  # `obstacle` reads 5.1 and 5.2 until the next one is in sight, and again once it is cleared.
  forward:
    option: {onnx: walker_bound.onnx}
    observe: {keep: [positions, velocities]}
    reward: observed
    succeed_when: {threshold: {of: obstacle, index: 0, below: 5}}

  jump:
    option: {onnx: walker_jump.onnx}
    observe:
      - compute: {name: waves, size: 6, function: skill_nodes.skills.walker:obstacle_waves}
      - keep: [positions, velocities, obstacle, waves]
    reward: observed
    succeed_when: {threshold: {of: obstacle, index: 0, above: 5}}

procedure:
  repeat: {times: 5, do: {sequence: [forward, jump]}}

transitions:
  forward:
    option: {onnx: walker_hurdle_to_forward.onnx}
    observe: {keep: [positions, velocities, obstacle]}
    succeed_when: {steps: 150}
