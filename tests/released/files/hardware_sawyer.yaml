# A Sawyer behind ros2_control. Copy this file and set it for your driver and your cell.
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
  block: objects/block/pose
  target: objects/target/pose
limits:
  acceleration: [8, 8, 8, 8, 12, 12, 12]
  # The floor is where the fingertips meet the table.
  workspace: {low: [0.25, -0.45, 0.018], high: [0.8, 0.45, 0.6]}
  following_error: 0.1
stale_after: {arm: 0.1, gripper: 0.25, objects: 0.25}
