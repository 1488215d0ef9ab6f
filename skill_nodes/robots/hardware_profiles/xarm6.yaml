# An xArm6 with its gripper, behind xarm_moveit_config's xarm6_moveit_realmove.launch.py on Jazzy.
# Written from the driver's source of November 2024. Tried against its URDF, and against
# ros2_control's own controllers on mock joints of these names. Not tried against UFACTORY's driver,
# its gripper server or an arm.
version: 1
robot:
  name: xarm6
  tool: {body: link_tcp}
base_frame: link_base
# This is first hand. joint_states repeats it at 10 Hz.
joint_states: xarm/joint_states
arm:
  topic: xarm6_traj_controller/joint_trajectory
  joints: [joint1, joint2, joint3, joint4, joint5, joint6]
gripper:
  mode: gripper_command
  action: xarm_gripper/gripper_action
  joints: [drive_joint]
  open: 0
  closed: 0.85
  # The driver ignores it.
  effort: 1
limits:
  acceleration: 3
  speed: 0.45
  # DECIDE: the box that the grasp point may move in, clear of your table.
  workspace: {low: [0.2, -0.3, 0.1], high: [0.55, 0.3, 0.5]}
# After its first goal the gripper reports only while it moves, so its silence says nothing.
# DECIDE: the arm's rate depends on the driver's report_type. `skill-nodes doctor` measures it.
stale_after: {arm: 0.1, gripper: 86400}
