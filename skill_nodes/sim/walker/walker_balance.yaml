# Stand still for 8 s, under hard random pushes.
version: 1
environment: skill_nodes/WalkerBalance-v0

skills:
  balance:
    option: {onnx: walker_balance.onnx}
    observe: {keep: [positions, velocities]}
    action: skill_nodes.skills.walker:Servos
    reward: observed
    learnable: true

procedure: balance
