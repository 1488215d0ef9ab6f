# Hold the peg, then put it in the slot. Nothing here says where to hold it.
version: 1
task: skill_nodes.sim.insert:Insert
domain: insert_domain.pddl
problem: insert_problem.pddl

facts:
  (holding peg):
    name: hold
    observe:
      - offset: {name: to_peg, to: peg_pose}
      - keep: [to_peg]
    action: {compose: [{cartesian: tool}, {actuators: gripper}]}
    # The fingers are shut to the peg's width, anywhere along it, and the arm is still.
    test:
      all_of:
        - threshold: {of: gripper_position, above: 0.61, below: 0.68}
        - threshold: {of: to_peg, index: 0, above: -0.08, below: 0.08}
        - threshold: {of: to_peg, index: [1, 2], below: 0.015}
        - threshold: {of: joint_velocities, below: 0.1}
    ends_by: [0, 1, 2]
    max_steps: 150

  (in peg slot):
    name: put
    observe:
      - offset: {name: to_slot, of: peg_pose, to: slot_pose}
      - keep: [to_slot]
    action:
      fix: {of: {compose: [{cartesian: tool}, {actuators: gripper}]}, values: {gripper: 1}}
    test: {threshold: {of: to_slot, index: [0, 1, 2], below: 0.008}}
    max_steps: 150
