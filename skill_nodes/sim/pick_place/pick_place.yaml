# Pick up an oblong block at a random pose and set it down on a random target.
version: 1
task: pick_place

skills:
  # Goes to one fixed point above the table. It never looks at the block.
  approach:
    option:
      move_to: {position: [0.5, 0, 0.16]}
    action: cartesian
    max_steps: 400
    fitted: true

  align:
    option: align
    learnable: true
    observe:
      - relative_pose:
          {name: block_in_tool, of: block_pose, frame: tool_pose, rotation: axes, symmetry: 2}
      - keep: [block_in_tool]
    action:
      slice:
        of: {cartesian: {frame: tool, linear_speed: 0.2}}
        names: [tool_vx, tool_vy, tool_vz, tool_wz]
    reward:
      - success
      - distance: {of: block_in_tool, index: [0, 1, 2], weight: 0.1}
      # The sine of the yaw error.
      - distance: {of: block_in_tool, index: [4], weight: 0.01}
    max_steps: 300
    fitted: true

  grasp:
    option: grasp
    action: {compose: [cartesian, {actuators: gripper}]}
    max_steps: 200
    fitted: true

  place:
    option: place
    action: {compose: [cartesian, {actuators: gripper}]}
    max_steps: 500
    fitted: true

procedure:
  sequence: [approach, align, grasp, place]
