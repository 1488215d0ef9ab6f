<?xml version="1.0"?>
<!-- A made-up desk arm: five joints, a fixed jaw, and one that swings. At zero it stands upright. -->
<robot name="five_joints">
  <link name="base">
    <collision><origin xyz="0 0 0.02"/><geometry><cylinder radius="0.04" length="0.04"/></geometry></collision>
  </link>
  <link name="turret">
    <collision><origin xyz="0 0 0.03"/><geometry><box size="0.04 0.04 0.06"/></geometry></collision>
  </link>
  <link name="upper_arm">
    <collision><origin xyz="0 0 0.065"/><geometry><box size="0.025 0.03 0.13"/></geometry></collision>
  </link>
  <link name="forearm">
    <collision><origin xyz="0 0 0.065"/><geometry><box size="0.025 0.03 0.13"/></geometry></collision>
  </link>
  <link name="wrist">
    <collision><origin xyz="0 0 0.02"/><geometry><box size="0.025 0.03 0.04"/></geometry></collision>
  </link>
  <link name="hand">
    <collision><origin xyz="0 0 0.012"/><geometry><box size="0.025 0.05 0.024"/></geometry></collision>
    <collision><origin xyz="0 -0.021 0.054"/><geometry><box size="0.014 0.006 0.06"/></geometry></collision>
  </link>
  <link name="jaw">
    <collision><origin xyz="0 0 0.03"/><geometry><box size="0.014 0.006 0.06"/></geometry></collision>
  </link>

  <joint name="pan" type="revolute">
    <parent link="base"/><child link="turret"/>
    <origin xyz="0 0 0.04"/><axis xyz="0 0 1"/>
    <limit lower="-2" upper="2" effort="3" velocity="3"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/><child link="upper_arm"/>
    <origin xyz="0 0 0.06"/><axis xyz="0 1 0"/>
    <limit lower="-1.7" upper="1.7" effort="3" velocity="3"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/>
    <origin xyz="0 0 0.13"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="2.6" effort="3" velocity="3"/>
  </joint>
  <joint name="pitch" type="revolute">
    <parent link="forearm"/><child link="wrist"/>
    <origin xyz="0 0 0.13"/><axis xyz="0 1 0"/>
    <limit lower="-1.7" upper="1.7" effort="3" velocity="3"/>
  </joint>
  <joint name="roll" type="revolute">
    <parent link="wrist"/><child link="hand"/>
    <origin xyz="0 0 0.04" rpy="0 0 1.5708"/><axis xyz="0 0 1"/>
    <limit lower="-2.7" upper="2.7" effort="3" velocity="3"/>
  </joint>
  <joint name="jaw" type="revolute">
    <parent link="hand"/><child link="jaw"/>
    <origin xyz="0 0.003 0.024"/><axis xyz="-1 0 0"/>
    <limit lower="-0.3" upper="1.2" effort="1" velocity="3"/>
  </joint>
</robot>
