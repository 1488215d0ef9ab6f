# What there is to draw of a simulation. A pose is x, y, z in m, then a quaternion w, x, y, z.
uint64 tick
float64[] body_poses  # Of the MuJoCo model's bodies, joined. Empty for any other world.
float64[] tool_pose   # Empty without an arm.
