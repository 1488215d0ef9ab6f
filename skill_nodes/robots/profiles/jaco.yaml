# Kinova Jaco with six joints and three fingers. Joints without a range turn freely.
version: 1
name: jaco
model: jaco
joints: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6]
home: [3.46, 3.61, 1.79, -0.46, 1.57, -0.14]
speed: [0.628, 0.628, 0.628, 0.838, 0.838, 0.838]
torque: [30.5, 30.5, 30.5, 6.8, 6.8, 6.8]
servo_gain: 500
range: {joint_2: [0.82, 5.46], joint_3: [0.33, 5.95]}
gripper:
  joints: [hand/finger_1, hand/finger_2, hand/finger_3]
  open: 0.35
  closed: 1.35
  stiffness: 5
  effort: 1
tool: {body: hand/hand, position: [0, 0, -0.193], rotation: [0, 1, 0, 0]}
chain:
  - {position: [0, 0, 0.15675], rotation: [0, 0, 1, 0]}
  - {position: [0, 0.0016, -0.11875], rotation: [0, 0, -1, 1]}
  - {position: [0, -0.41, 0], rotation: [0, 0, 1, 0]}
  - {position: [0, 0.2073, -0.0114], rotation: [0, 0, -1, 1]}
  - {position: [0, -0.03703, -0.06414], rotation: [0, 0, 0.5, 0.866025]}
  - {position: [0, -0.03703, -0.06414], rotation: [0, 0, 0.5, 0.866025]}
  - {rotation: [-1, 0, 0, 0]}
