# A Jaco behind ros2_control. Copy this file and set it for your driver and your cell.
version: 1
robot: jaco
base_frame: j2n6s300_link_base
joint_states: joint_states
arm:
  mode: trajectory
  topic: arm_controller/joint_trajectory
  joints:
    - j2n6s300_joint_1
    - j2n6s300_joint_2
    - j2n6s300_joint_3
    - j2n6s300_joint_4
    - j2n6s300_joint_5
    - j2n6s300_joint_6
gripper:
  mode: trajectory
  topic: gripper_controller/joint_trajectory
  joints: [j2n6s300_joint_finger_1, j2n6s300_joint_finger_2, j2n6s300_joint_finger_3]
  # The travel of the simulated fingers. Measure your own.
  open: 0.35
  closed: 1.35
objects:
  block: objects/block/pose
  target: objects/target/pose
limits:
  acceleration: [3, 3, 3, 2, 2, 2]
  # Speeds from which it can stop within 0.15 s. Any faster, and skills overshoot.
  speed: [0.45, 0.45, 0.45, 0.3, 0.3, 0.3]
  # The floor is where the fingertips meet the table.
  workspace: {low: [0.25, -0.45, 0.005], high: [0.8, 0.45, 0.6]}
  following_error: 0.1
stale_after: {arm: 0.1, gripper: 0.25, objects: 0.25}
