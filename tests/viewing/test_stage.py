import mujoco
import numpy as np
import viser

from skill_nodes.viewing.stage import Stage
from skill_nodes.worlds.physics import TRACKING_CAMERA, Physics

SCENE = f"""<mujoco><worldbody>
  <geom type="plane" size="1 1 1"/>
  <body name="ball"><freejoint/><geom size="0.1"/></body>
  <body name="runner"><freejoint/><geom size="0.2"/>
    <camera name="{TRACKING_CAMERA}" pos="0 -2 0"/>
  </body>
</worldbody></mujoco>"""


def test_the_stage_follows_the_body_with_the_camera_and_not_the_first_that_moves():
    model = mujoco.MjModel.from_xml_string(SCENE)
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    poses = np.array([[0, 0, 0, 1, 0, 0, 0], [1, 0, 0, 1, 0, 0, 0], [5, 0, 1, 1, 0, 0, 0]], float)
    server = viser.ViserServer("127.0.0.1", 0, verbose=False)
    try:
        Stage(server, Physics(model, data)).show(poses)
        ground = server.scene.get_handle_by_name("/fixed_bodies")
        assert ground.position.tolist() == [-5, 0, -1]
    finally:
        server.stop()
