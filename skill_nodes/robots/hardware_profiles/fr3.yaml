# A Franka FR3 with its hand, behind franka_fr3_moveit_config's moveit.launch.py on Jazzy. The plain
# bring-up has no trajectory controller.
# Written from the driver's source of June 2026. Tried against the URDF of franka_description 1.0.1,
# and against ros2_control's own controllers on mock joints of these names, which take positions.
# Not tried against Franka's driver, its effort control, its gripper node or an arm.
version: 1
robot:
  name: fr3
  tool: {body: fr3_hand_tcp}
base_frame: fr3_link0
# These are first hand. joint_states repeats them at 30 Hz.
joint_states: [franka/joint_states, franka_gripper/joint_states]
arm:
  topic: fr3_arm_controller/joint_trajectory
  joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
gripper:
  mode: gripper_command
  action: franka_gripper/gripper_action
  # Goals are for one finger, so half the width. The driver reports a failed grasp if the fingers
  # stop over 5 mm from the goal; check that yours then keeps holding.
  joints: [fr3_finger_joint1]
  open: 0.04
  closed: 0
  # DECIDE: the force to grip with, in N.
  effort: 20
limits:
  acceleration: 1.8
  speed: 0.27
  # DECIDE: the box that the grasp point may move in, clear of your table.
  workspace: {low: [0.25, -0.3, 0.2], high: [0.65, 0.3, 0.6]}
