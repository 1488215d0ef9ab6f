version: 1
hardware: hardware_sawyer.yaml
arm: {mode: twist, topic: teleop/twist}
episodes: {active: teleop/active, success: teleop/success}
