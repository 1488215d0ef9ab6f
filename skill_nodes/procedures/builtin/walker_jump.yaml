# Run, jump one curb and run on, under random pushes.
version: 1
environment: skill_nodes/WalkerJump-v0

skills:
  jump:
    option: {onnx: walker_jump.onnx}
    observe:
      - compute: {name: waves, size: 6, function: skill_nodes.skills.walker:obstacle_waves}
      - keep: [positions, velocities, obstacle, waves]
    reward: observed

procedure: jump
