# Push a square block to `goal`, an x and a y in m, or without one to a random target.
version: 1
task: push

skills:
  close:
    option: {constant: {action: [1], steps: 15}}
    action: {actuators: gripper}

  # Goes to one fixed point on the table. It never looks at the block.
  lower:
    option:
      move_to: {position: [0.5, 0, 0.025]}
    action: cartesian
    max_steps: 400
    fitted: true

  push:
    option: {onnx: push.onnx}
    learnable: true
    observe:
      - &goal {goal: {of: block_pose, index: [0, 1], default: target_pose}}
      - compute: {name: block, size: 4, function: skill_nodes.skills.push:block_from_above}
      - keep: [block, achieved_goal, desired_goal]
    action:
      planar: {height: 0.025, low: [0.32, -0.18], high: [0.68, 0.18]}
    succeed_when: {goal_reached: 0.02}
    max_steps: 320
    fitted: true

  # The judge: with the arm still, the block must stay at the goal.
  settle:
    option: {constant: {steps: 10}}
    observe: *goal
    action: {actuators: arm}
    fail_when: {not: {goal_reached: 0.025}}
    fitted: true

procedure:
  sequence: [close, lower, push, settle]
