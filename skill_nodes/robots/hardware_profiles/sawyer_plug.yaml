# The cell of `plug`: a Sawyer behind ros2_control, with a force sensor and two wrist cameras.
version: 1
robot: sawyer
base_frame: base
joint_states: joint_states
arm:
  mode: trajectory
  topic: arm_controller/joint_trajectory
  joints: [right_j0, right_j1, right_j2, right_j3, right_j4, right_j5, right_j6]
gripper:
  mode: trajectory
  topic: gripper_controller/joint_trajectory
  joints: [right_gripper_l_finger_joint]
  # The travel of the simulated finger. Measure your own.
  open: 0.044
  closed: 0
objects:
  holder: objects/holder/pose
  socket: objects/socket/pose
sensors:
  tool_wrench: {topic: ft/wrench, compensated: true}
  left_image:
    topic: left/image_raw
    shape: [64, 64, 3]
    dtype: uint8
    rate: 10
    calibration: {frame: left_optical_frame, fx: 138.607, fy: 138.607, cx: 31.5, cy: 31.5}
  right_image:
    topic: right/image_raw
    shape: [64, 64, 3]
    dtype: uint8
    rate: 10
    calibration: {frame: right_optical_frame, fx: 138.607, fy: 138.607, cx: 31.5, cy: 31.5}
limits:
  acceleration: [8, 8, 8, 8, 12, 12, 12]
  # The floor is where the fingertips meet the table.
  workspace: {low: [0.25, -0.45, 0.018], high: [0.8, 0.45, 0.6]}
  following_error: 0.1
stale_after: {arm: 0.1, gripper: 0.25, objects: 0.25}
