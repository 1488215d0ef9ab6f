version: 1
robot: sawyer
base_frame: cell
joint_states: [arm/joint_states, gripper/joint_states]
arm:
  mode: velocity
  topic: velocity_controller/commands
  joints: [j0, j1, j2, j3, j4, j5, j6]
gripper: {mode: position, topic: finger_controller/commands, joints: [finger], open: 0.04, closed: 0.002}
objects: {block: tracker/block, target: tracker/target}
limits:
  acceleration: 4
  speed: 0.5
  range: {j0: [-1.5, 1.25]}
  workspace: {low: [0.3, -0.4, 0.02], high: [0.7, 0.4, 0.5]}
  following_error: 0.2
stale_after: {arm: 0.05, gripper: 0.3, objects: 0.4}
