version: 1
model: arm.urdf
tool: {body: hand, position: [0, 0, 0.1]}
gripper: {joints: finger, open: 0.04, closed: 0}
home: [0, 0.3, 1.5, 0, 1.34, 0]
