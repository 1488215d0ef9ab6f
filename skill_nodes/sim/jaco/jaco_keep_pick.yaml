# Pick five cubes in a row. The arm stays where the last pick left it.
version: 1
environment: skill_nodes/JacoKeepPick-v0

skills:
  pick:
    option: {onnx: jaco_pick_from_rest.onnx}
    observe:
      keep: [joint_positions, joint_velocities, cube_pose, cube_velocity, hand_position]
    reward: observed
    learnable: true
    fail_when: {threshold: {of: failed, above: 0}}
    # Until it has taken a step, the count is still that of the cube before.
    succeed_when:
      all_of: [{steps: 1}, {threshold: {of: held_steps, above: 49}}]

procedure:
  repeat: {do: pick, times: 5}

transitions:
  pick:
    option: {onnx: jaco_keep_pick_to_pick.onnx}
    succeed_when: {steps: 100}
