# Run backward at 3 m/s for 8 s, under random pushes.
version: 1
environment: skill_nodes/WalkerBackward-v0

skills:
  backward:
    option: {onnx: walker_backward.onnx}
    observe: {keep: [positions, velocities]}
    action: skill_nodes.skills.walker:Servos
    reward: observed
    learnable: true

procedure: backward
