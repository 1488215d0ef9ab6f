# Run, jump one curb and run on, under random pushes.
version: 1
environment: skill_nodes/WalkerJump-v0

skills:
  jump:
    option: {onnx: walker_jump.onnx}
    observe: {keep: [positions, velocities, obstacle]}
    reward: observed

procedure: jump
