# Run, jump one curb and run on, under random pushes.
version: 1
environment: skill_nodes/WalkerJump-v0

skills:
  jump:
    option: {onnx: walker_jump.onnx}
    observe:
      - compute: {name: curb, size: 21, function: skill_nodes.skills.walker:curb_view}
      - keep: [positions, velocities, curb]
    action: skill_nodes.skills.walker:Servos
    reward: observed
    learnable: true

procedure: jump
