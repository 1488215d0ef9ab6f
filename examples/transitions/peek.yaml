# When the block lies far out, `peek` lifts and turns the hand, as if to show it to a camera.
# `grasp` closes wherever it is, so after `peek` it closes on air.
version: 1
task: pick_place

skills:
  approach:
    option: {move_to: {position: [0.5, 0, 0.16]}}
    action: cartesian
    max_steps: 400

  align:
    option: align
    observe: &block_in_tool
      relative_pose:
        {name: block_in_tool, of: block_pose, frame: tool_pose, rotation: axes, symmetry: 2}
    action: &four_axes
      slice:
        of: {cartesian: {frame: tool, linear_speed: 0.2}}
        names: [tool_vx, tool_vy, tool_vz, tool_wz]
    max_steps: 300

  peek:
    option: {constant: {action: [-0.1, 0.1, 0.25, 0, 0, 1.2], steps: 15}}
    action: cartesian

  grasp:
    option: grasp
    action: {compose: [cartesian, {actuators: gripper}]}
    max_steps: 200

  place:
    option: place
    action: {compose: [cartesian, {actuators: gripper}]}
    max_steps: 500

procedure:
  sequence:
    - approach
    - align
    - if: {condition: {threshold: {of: block_pose, index: 0, above: 0.46}}, then: peek}
    - grasp
    - place

# Optional: a transition sees and does what its skill does, but this one learns faster with less.
transitions:
  grasp:
    option: {constant: {steps: 1}}
    observe: [*block_in_tool, keep: block_in_tool]
    action: *four_axes
