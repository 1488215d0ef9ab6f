# Catch five cubes in a row. The arm stays where the last catch left it.
version: 1
environment: skill_nodes/JacoKeepCatch-v0

skills:
  catch:
    option: {onnx: jaco_catch_from_rest.onnx}
    observe:
      keep: [joint_positions, joint_velocities, cube_pose, cube_velocity, hand_position]
    reward: observed
    learnable: true
    fail_when: {threshold: {of: failed, above: 0}}
    # Until it has taken a step, the count is still that of the cube before.
    succeed_when:
      all_of: [{steps: 1}, {threshold: {of: held_steps, above: 49}}]

procedure:
  repeat: {do: catch, times: 5}

transitions:
  catch:
    option: {onnx: jaco_keep_catch_to_catch.onnx}
    succeed_when: {steps: 100}
