"""A task with made-up sensors, and an option that reports what it saw of them."""

import mujoco
import numpy as np

from skill_nodes import Option, Outcome, Task, sensor

SHAPE = 120, 160, 3


class Watched(Task):
    @sensor(SHAPE, "uint8", rate=10, frame="camera_optical")
    def camera(self, data):
        """Its pixels count up from the time in hundredths of a second."""
        return (np.arange(np.prod(SHAPE)).reshape(SHAPE) + round(100 * data.time)) % 256

    @sensor(1, rate=25, unit="s", names=["time"])
    def clock(self, data):
        return data.time

    @sensor(2, unit="m", privileged=True)
    def secret(self, data):
        return data.site("tool").xpos[:2]


class Shaken(Task):
    shake = sensor(mujoco="imu")

    def build(self, scene):
        kind, site = mujoco.mjtSensor.mjSENS_ACCELEROMETER, mujoco.mjtObj.mjOBJ_SITE
        scene.add_sensor(name="imu", type=kind, objtype=site, objname="tool")


class Look(Option):
    """Its outcome lists the dtype, shape, last corner and stamp of `name` at each tick."""

    def __init__(self, name: str = "camera", steps: int = 12):
        self.name, self.steps = name, steps

    def start(self, observation, context):
        self.context, self.seen = context, []

    def termination(self, observation):
        image, stamp = observation[self.name], self.context.stamp(self.name)
        corners = image[..., 0, 0, 0].tolist()
        self.seen.append([str(image.dtype), list(image.shape), corners, stamp])
        return self.context.elapsed >= self.steps

    def act(self, observation):
        return [observation[self.name].mean() / 1000] * 7

    def outcome(self, observation):
        return Outcome.success(seen=self.seen)


def is_bright(observation):
    return observation["camera"][0, 0, 0] >= 20


def write_procedure(folder, observe="{keep: [joint_positions, camera]}", **more):
    path = folder / "watched.yaml"
    path.write_text(f"""
version: 1
task: tests.sensing:Watched
skills:
  look:
    option: {more.pop("option", "tests.sensing:Look")}
    learnable: true
    observe: {observe}
    action: {{actuators: arm}}
    max_steps: 20
{"".join(f"    {key}: {value}{chr(10)}" for key, value in more.items())}
procedure: look
""")
    return path
