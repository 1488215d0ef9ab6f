# `insert`, for a `hold` that has learned only to hold the peg. Give that model with --use.
version: 1
extends: insert

# This placeholder says what the transition sees and does. `put` itself cannot open the fingers.
transitions:
  put:
    option: {constant: {steps: 1}}
    observe:
      - offset: {name: to_peg, to: peg_pose}
      - keep: [to_peg, gripper_position]
    action: {compose: [{cartesian: tool}, {actuators: gripper}]}
