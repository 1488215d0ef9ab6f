# Kinova Jaco with six joints and three fingers. Joints without a range turn freely.
version: 1
name: jaco
model: jaco
rate: 50
joints:
  - {name: joint_1, speed: 0.628, torque: 30.5, servo_gain: 500, home: 3.46}
  - {name: joint_2, range: [0.82, 5.46], speed: 0.628, torque: 30.5, servo_gain: 500, home: 3.61}
  - {name: joint_3, range: [0.33, 5.95], speed: 0.628, torque: 30.5, servo_gain: 500, home: 1.79}
  - {name: joint_4, speed: 0.838, torque: 6.8, servo_gain: 500, home: -0.46}
  - {name: joint_5, speed: 0.838, torque: 6.8, servo_gain: 500, home: 1.57}
  - {name: joint_6, speed: 0.838, torque: 6.8, servo_gain: 500, home: -0.14}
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
