# Rethink Robotics Sawyer with a parallel gripper that opens 88 mm.
version: 1
name: sawyer
model: sawyer
rate: 50
joints:
  - {name: right_j0, range: [-3.05, 3.05], speed: 1.74, torque: 80, servo_gain: 400, home: -0.79}
  - {name: right_j1, range: [-3.81, 2.27], speed: 1.328, torque: 80, servo_gain: 400, home: -1.62}
  - {name: right_j2, range: [-3.04, 3.04], speed: 1.957, torque: 40, servo_gain: 200, home: 0}
  - {name: right_j3, range: [-3.04, 3.04], speed: 1.957, torque: 40, servo_gain: 200, home: 1.96}
  - {name: right_j4, range: [-2.98, 2.98], speed: 3.485, torque: 9, servo_gain: 45, home: 0}
  - {name: right_j5, range: [-2.98, 2.98], speed: 3.485, torque: 9, servo_gain: 45, home: 1.23}
  - {name: right_j6, range: [-4.71, 4.71], speed: 4.545, torque: 9, servo_gain: 45, home: -2.19}
gripper: {joints: [r_close], open: 0, closed: 0.044, stiffness: 1000, effort: 20}
tool: {body: right_hand, position: [0, 0, 0.15]}
chain:
  - {position: [0, 0, 0.08]}
  - {position: [0.081, 0.05, 0.237], rotation: [1, -1, 1, 1]}
  - {position: [0, -0.14, 0.1425], rotation: [1, 1, 0, 0]}
  - {position: [0, -0.042, 0.26], rotation: [1, -1, 0, 0]}
  - {position: [0, -0.125, -0.1265], rotation: [1, 1, 0, 0]}
  - {position: [0, 0.031, 0.275], rotation: [1, -1, 0, 0]}
  - {position: [0, -0.11, 0.1053], rotation: [0.0616248, 0.06163, -0.704416, 0.704416]}
  - {position: [0, 0, 0.0245], rotation: [1, 0, 0, 1]}
