# A UR5e with no gripper, behind ur_robot_driver's ur_control.launch.py on Jazzy.
# Written from the driver's source of July 2026. Tried against its URDF, and against ros2_control's
# own trajectory controller on mock joints of these names. Not tried against UR's driver, its
# scaled controller, URSim or an arm.
version: 1
robot:
  name: ur5e
  # DECIDE: this is the bare flange. Give your tool's `position` in it.
  tool: {body: tool0}
# Not `base`, which is turned by half a turn. Poses may come in either.
base_frame: base_link
arm:
  # Newer drivers start joint_trajectory_controller in its place.
  topic: scaled_joint_trajectory_controller/joint_trajectory
  joints:
    - shoulder_pan_joint
    - shoulder_lift_joint
    - elbow_joint
    - wrist_1_joint
    - wrist_2_joint
    - wrist_3_joint
limits:
  acceleration: 3
  speed: 0.45
  # DECIDE: the box that the grasp point may move in, clear of your table.
  workspace: {low: [0.3, -0.3, 0.2], high: [0.7, 0.3, 0.6]}
