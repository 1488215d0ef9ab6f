version: 1
task: demonstrator:Carry
skills:
  approach: {option: {move_to: {position: [0.5, -0.25, 0.2]}}, action: cartesian, max_steps: 400}
  align:
    option: align
    observe:
      - relative_pose:
          {name: block_in_tool, of: block_pose, frame: tool_pose, rotation: axes, symmetry: 2}
      - keep: [block_in_tool]
    action:
      slice:
        of: {cartesian: {frame: tool, linear_speed: 0.2}}
        names: [tool_vx, tool_vy, tool_vz, tool_wz]
    max_steps: 300
  grasp: {option: grasp, action: {compose: [cartesian, {actuators: gripper}]}, max_steps: 200}
  carry:
    option: demonstrator:Demonstrator
    learnable: true
    observe: {keep: [tool_pose, gripper_position, block_pose, post_pose, target_pose]}
    action:
      compose: [{slice: {of: cartesian, names: [vx, vy, vz]}}, {actuators: gripper}]
    max_steps: 1000
procedure:
  sequence: [approach, align, grasp, carry]
