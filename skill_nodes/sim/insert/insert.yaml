# Hold a peg near its head and put it into a slot. `skill-nodes discover` found both skills.
version: 1
task: skill_nodes.sim.insert:Insert

skills:
  hold:
    option: {onnx: insert_hold.onnx}
    learnable: true
    observe:
      - offset: {name: to_peg, to: peg_pose}
      - keep: [to_peg]
    action: {compose: [{cartesian: tool}, {actuators: gripper}]}
    # The fingers are shut to the peg's width, anywhere along it, and the arm is still.
    succeed_when:
      all_of:
        - threshold: {of: gripper_position, above: 0.61, below: 0.68}
        - threshold: {of: to_peg, index: 0, above: -0.08, below: 0.08}
        - threshold: {of: to_peg, index: [1, 2], below: 0.015}
        - threshold: {of: joint_velocities, below: 0.1}
    max_steps: 150

  put:
    option: {onnx: insert_put.onnx}
    learnable: true
    observe:
      - offset: {name: to_slot, of: peg_pose, to: slot_pose}
      - keep: [to_slot]
    action:
      fix: {of: {compose: [{cartesian: tool}, {actuators: gripper}]}, values: {gripper: 1}}
    succeed_when: {threshold: {of: to_slot, index: [0, 1, 2], below: 0.008}}
    max_steps: 150

procedure:
  sequence: [hold, put]
