version: 1
model: five_joints.urdf
tool: {body: hand, position: [0, 0, 0.078]}
gripper: {joints: jaw, open: 0.45, closed: -0.3, effort: 0.6}
home: [0, 0.35, 1.4, 1.39, 0]
