# yaml-language-server: $schema=procedure.schema.json
version: 1
robot: arm.yaml
task: drawer:OpenDrawer
skills:
  reach:
    option: drawer:Reach
    learnable: true
    observe:
      - relative_pose: {name: knob, of: knob_pose, frame: tool_pose, rotation: axes}
      - keep: knob
    action: {slice: {of: {cartesian: {frame: tool}}, names: [tool_vx, tool_vy, tool_vz]}}
    max_seconds: 4
  grip: {option: {constant: {action: 1, steps: 20}}, action: {actuators: gripper}}
  pull:
    option: {constant: {action: [-0.15, 0], steps: 45}}
    action: {slice: {of: cartesian, names: [vx, vy]}}
    fitted: true  # The pull shrinks and turns with the drawer.
procedure:
  sequence: [reach, grip, pull]
