<!-- A made-up gripper of two parallelograms. It points along -z, as some makers' do. -->
<mujoco>
  <default>
    <joint axis="1 0 0" damping="0.01"/>
    <geom type="capsule" size="0.004"/>
  </default>
  <worldbody>
    <body name="base" quat="0 1 0 0">
      <geom type="box" size="0.02 0.035 0.02" pos="0 0 0.02"/>
      <body pos="0 0.03 0.04">
        <joint name="motor" range="0 42"/>
        <geom fromto="0 0 0 0 0.03 0.04"/>
        <body name="left" pos="0 0.03 0.04">
          <joint name="left_pad"/>
          <geom type="box" size="0.012 0.004 0.02" pos="0 -0.014 0.03"/>
        </body>
      </body>
      <body name="left_bar" pos="0 0.015 0.04">
        <joint name="left_bar"/>
        <geom fromto="0 0 0 0 0.03 0.04" contype="0" conaffinity="0"/>
      </body>
      <body pos="0 -0.03 0.04">
        <joint name="mirror" range="-42 0"/>
        <geom fromto="0 0 0 0 -0.03 0.04"/>
        <body name="right" pos="0 -0.03 0.04">
          <joint name="right_pad"/>
          <geom type="box" size="0.012 0.004 0.02" pos="0 0.014 0.03"/>
        </body>
      </body>
      <body name="right_bar" pos="0 -0.015 0.04">
        <joint name="right_bar"/>
        <geom fromto="0 0 0 0 -0.03 0.04" contype="0" conaffinity="0"/>
      </body>
    </body>
  </worldbody>
  <equality>
    <joint joint1="mirror" joint2="motor" polycoef="0 -1 0 0 0"/>
    <connect body1="left" body2="left_bar" anchor="0 -0.015 0"/>
    <connect body1="right" body2="right_bar" anchor="0 0.015 0"/>
  </equality>
</mujoco>
