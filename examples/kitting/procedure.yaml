# Puts the parts that the goal lists into a tray, in that order. For the Sawyer.
version: 1
task: kitting:Kitting
arguments:
  parts: [red, green, blue]
max_seconds: 90

skills:
  open:
    option: {constant: {action: [0]}}
    observe: {keep: gripper_position}
    action: {actuators: gripper}
    succeed_when: {threshold: {of: gripper_position, below: 0.15}}
    max_seconds: 2

  approach:
    option: {move_to: {position: [0.58, 0, 0.16]}}
    observe: {keep: tool_pose}
    action: cartesian
    max_seconds: 8

  # The scripts are those of `pick_place`, which know one block. `choose` says which part that is.
  align:
    option: align
    learnable: true
    observe:
      - &the_part {choose: {name: block_pose, by: part, among: [red, green, blue]}}
      - relative_pose:
          {name: block_in_tool, of: block_pose, frame: tool_pose, rotation: axes, symmetry: 2}
      - keep: block_in_tool
    action:
      slice:
        of: {cartesian: {frame: tool, linear_speed: 0.2}}
        names: [tool_vx, tool_vy, tool_vz, tool_wz]
    max_seconds: 6

  grasp:
    option: grasp
    observe: [*the_part, {keep: [tool_pose, gripper_position, block_pose]}]
    action: {compose: [cartesian, {actuators: gripper}]}
    max_seconds: 4

  place:
    option: place
    observe:
      - *the_part
      - choose:
          name: target_pose
          by: part_index
          among: {0: slot_1_pose, 1: slot_2_pose, 2: slot_3_pose}
      - keep: [tool_pose, gripper_position, block_pose, target_pose]
    action: {compose: [cartesian, {actuators: gripper}]}
    max_seconds: 10

procedure:
  for_each:
    name: part
    items_from: parts
    do:
      retry:
        attempts: 4
        do: {sequence: [open, approach, align, grasp, place]}
