# A Kinova Gen3 of seven joints with a Robotiq 2F-85, behind kortex_bringup's gen3.launch.py on Jazzy.
# Written from the driver's source of February 2026. Tried against its URDF, and against
# ros2_control's own controllers on mock joints of these names. Wrapped angles were tried on the
# stand-in alone. Not tried against Kinova's driver or an arm.
version: 1
robot:
  name: gen3
  # DECIDE: the URDF has no grasp point, so measure this one. The turn makes the fingers close along y.
  tool: {body: end_effector_link, position: [0, 0, 0.13], rotation: [1, 0, 0, 1]}
base_frame: base_link
arm:
  topic: joint_trajectory_controller/joint_trajectory
  joints: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6, joint_7]
gripper:
  # The force is the driver's launch argument gripper_max_force.
  mode: parallel_gripper_command
  action: robotiq_gripper_controller/gripper_cmd
  joints: [robotiq_85_left_knuckle_joint]
  open: 0
  closed: 0.8
limits:
  acceleration: 3
  speed: 0.45
  # DECIDE: the box that the grasp point may move in, clear of your table.
  workspace: {low: [0.25, -0.3, 0.2], high: [0.65, 0.3, 0.6]}
