<?xml version="1.0"?>
<!-- A made-up arm with six joints and a parallel gripper. Put your own URDF or MJCF in its place. -->
<robot name="arm">
  <link name="base">
    <inertial>
      <origin xyz="0 0 0.05"/>
      <mass value="3"/>
      <inertia ixx="0.007" iyy="0.007" izz="0.01" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.05"/><geometry><cylinder radius="0.08" length="0.1"/></geometry></collision>
  </link>
  <link name="turret">
    <inertial>
      <origin xyz="0 0 0.07"/>
      <mass value="2"/>
      <inertia ixx="0.005" iyy="0.005" izz="0.004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.07"/><geometry><cylinder radius="0.06" length="0.14"/></geometry></collision>
  </link>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 0.2"/>
      <mass value="2.5"/>
      <inertia ixx="0.035" iyy="0.035" izz="0.003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.2"/><geometry><cylinder radius="0.045" length="0.4"/></geometry></collision>
  </link>
  <link name="elbow">
    <inertial>
      <origin xyz="0 0 0.075"/>
      <mass value="1"/>
      <inertia ixx="0.002" iyy="0.002" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.075"/><geometry><cylinder radius="0.04" length="0.15"/></geometry></collision>
  </link>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0 0.1"/>
      <mass value="1"/>
      <inertia ixx="0.004" iyy="0.004" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.1"/><geometry><cylinder radius="0.035" length="0.2"/></geometry></collision>
  </link>
  <link name="wrist">
    <inertial>
      <origin xyz="0 0 0.04"/>
      <mass value="0.4"/>
      <inertia ixx="0.0003" iyy="0.0003" izz="0.0002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.04"/><geometry><cylinder radius="0.03" length="0.08"/></geometry></collision>
  </link>
  <link name="hand">
    <inertial>
      <origin xyz="0 0 0.02"/>
      <mass value="0.4"/>
      <inertia ixx="0.0004" iyy="0.0004" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.02"/><geometry><box size="0.05 0.12 0.04"/></geometry></collision>
  </link>
  <link name="left_finger">
    <inertial>
      <origin xyz="0 0 0.035"/>
      <mass value="0.04"/>
      <inertia ixx="2e-05" iyy="2e-05" izz="3e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.035"/><geometry><box size="0.024 0.01 0.07"/></geometry></collision>
  </link>
  <link name="right_finger">
    <inertial>
      <origin xyz="0 0 0.035"/>
      <mass value="0.04"/>
      <inertia ixx="2e-05" iyy="2e-05" izz="3e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.035"/><geometry><box size="0.024 0.01 0.07"/></geometry></collision>
  </link>

  <joint name="pan" type="revolute">
    <parent link="base"/><child link="turret"/>
    <origin xyz="0 0 0.1"/><axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="60" velocity="2"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/><child link="upper_arm"/>
    <origin xyz="0 0 0.1"/><axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="60" velocity="2"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="elbow"/>
    <origin xyz="0 0 0.4"/><axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" effort="40" velocity="2"/>
  </joint>
  <joint name="roll" type="revolute">
    <parent link="elbow"/><child link="forearm"/>
    <origin xyz="0 0 0.15"/><axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="12" velocity="3"/>
  </joint>
  <joint name="pitch" type="revolute">
    <parent link="forearm"/><child link="wrist"/>
    <origin xyz="0 0 0.2"/><axis xyz="0 1 0"/>
    <limit lower="-2.1" upper="2.1" effort="12" velocity="3"/>
  </joint>
  <joint name="turn" type="revolute">
    <parent link="wrist"/><child link="hand"/>
    <origin xyz="0 0 0.08" rpy="0 0 3.14159265"/><axis xyz="0 0 1"/>
    <limit lower="-6" upper="6" effort="12" velocity="3"/>
  </joint>
  <joint name="finger" type="prismatic">
    <parent link="hand"/><child link="left_finger"/>
    <origin xyz="0 0.005 0.04"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" effort="20" velocity="0.2"/>
  </joint>
  <joint name="other_finger" type="prismatic">
    <parent link="hand"/><child link="right_finger"/>
    <origin xyz="0 -0.005 0.04"/><axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.04" effort="20" velocity="0.2"/>
    <mimic joint="finger"/>
  </joint>
</robot>
