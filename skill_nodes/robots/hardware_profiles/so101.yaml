# An SO-101, behind ros2_so_arm100's controllers_bringup.launch.py with feetech_ros2_driver. Other
# packages for this arm name its joints and controllers differently; `skill-nodes connect` finds them.
# Written from the source of February 2026. Tried against its URDF, and against ros2_control's own
# controllers on mock joints of these names. Not tried against the Feetech driver or an arm.
version: 1
robot:
  name: so101
  # The turn makes the jaw close along y.
  tool: {body: gripper_frame_link, rotation: [1, 0, 0, 1]}
base_frame: base_link
arm:
  topic: joint_trajectory_controller/joint_trajectory
  # Five joints cannot make every motion that `cartesian` asks for.
  joints:
    - shoulder_pan_joint
    - shoulder_lift_joint
    - elbow_flex_joint
    - wrist_flex_joint
    - wrist_roll_joint
gripper:
  mode: parallel_gripper_command
  action: gripper_controller/gripper_cmd
  joints: [gripper_joint]
  # DECIDE: these depend on your calibration.
  open: 1
  closed: 0
limits:
  acceleration: 4
  speed: 0.6
  # DECIDE: the box that the grasp point may move in, clear of your table.
  workspace: {low: [0.1, -0.2, 0.05], high: [0.4, 0.2, 0.35]}
# Its servos' bus runs at 50 Hz.
stale_after: {arm: 0.15}
