# Catch a thrown cube and hold it for 50 steps.
version: 1
environment: skill_nodes/JacoCatch-v0

skills:
  catch:
    option: {onnx: jaco_catch.onnx}
    observe:
      keep: [joint_positions, joint_velocities, cube_pose, cube_velocity, hand_position]
    reward: observed
    learnable: true
    fail_when: {threshold: {of: failed, above: 0}}
    succeed_when: {threshold: {of: held_steps, above: 49}}

procedure: catch
