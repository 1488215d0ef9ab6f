<mujoco>
  <worldbody>
    <body name="cabinet" mocap="true">
      <geom type="box" size="0.08 0.1 0.02" pos="0.12 0 0.02" rgba="0.5 0.35 0.2 1"/>
      <body name="knob" pos="0 0 0.06">
        <joint name="drawer" type="slide" axis="-1 0 0" range="0 0.15" frictionloss="3"/>
        <geom type="cylinder" size="0.015 0.025" rgba="0.9 0.5 0.1 1"/>
        <geom type="box" size="0.1 0.09 0.012" pos="0.08 0 -0.037" mass="0.5"/>
      </body>
    </body>
  </worldbody>
</mujoco>
