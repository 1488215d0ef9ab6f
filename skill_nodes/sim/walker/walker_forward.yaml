# Run forward at 3 m/s for 8 s, under random pushes.
version: 1
environment: skill_nodes/WalkerForward-v0

skills:
  forward:
    option: {onnx: walker_forward.onnx}
    observe: {keep: [positions, velocities]}
    action: skill_nodes.skills.walker:Servos
    reward: observed
    learnable: true

procedure: forward
