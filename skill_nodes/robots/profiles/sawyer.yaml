# Rethink Robotics Sawyer with a parallel gripper that opens 88 mm.
version: 1
name: sawyer
model: sawyer
joints: [right_j0, right_j1, right_j2, right_j3, right_j4, right_j5, right_j6]
home: [-0.79, -1.62, 0, 1.96, 0, 1.23, -2.19]
speed: [1.74, 1.328, 1.957, 1.957, 3.485, 3.485, 4.545]
torque: [80, 80, 40, 40, 9, 9, 9]
range:
  right_j0: [-3.05, 3.05]
  right_j1: [-3.81, 2.27]
  right_j2: [-3.04, 3.04]
  right_j3: [-3.04, 3.04]
  right_j4: [-2.98, 2.98]
  right_j5: [-2.98, 2.98]
  right_j6: [-4.71, 4.71]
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
