<mujoco>
  <default>
    <geom contype="3" conaffinity="3" condim="4" solref="0.01 1" solimp="0.95 0.99 0.001"/>
  </default>
  <worldbody>
    <body name="block" pos="0.5 -0.25 0.02">
      <freejoint name="block"/>
      <geom name="block" type="box" size="0.03 0.02 0.02" mass="0.1" rgba="0.1 0.4 0.9 1"/>
    </body>
    <!-- It stands free and is light, so that a touch moves it. -->
    <body name="post" pos="0.5 0 0.08">
      <freejoint name="post"/>
      <geom type="box" size="0.04 0.04 0.08" mass="0.05" rgba="0.9 0.3 0.1 1"/>
    </body>
    <body name="target" mocap="true">
      <site type="cylinder" size="0.02 0.0005" rgba="0.1 0.7 0.3 1"/>
    </body>
  </worldbody>
</mujoco>
