"""Draws docs/pick_place.png. Run it with MUJOCO_GL=osmesa or egl on a machine with no screen."""

from pathlib import Path

import mujoco
from PIL import Image, ImageDraw

from skill_nodes.runtime.job import Job, JobRunner
from skill_nodes.runtime.local import LocalRuntime

WIDTH, HEIGHT = 300, 260
MOMENTS = (("approach", 25), ("align", 35), ("grasp", 30), ("place", 70))
"""Each picture's skill, and the step of it to show."""


def main() -> None:
    sheet = Image.new("RGB", (WIDTH * len(MOMENTS), HEIGHT * 2))
    camera = mujoco.MjvCamera()
    camera.lookat, camera.distance = (0.36, 0.04, 0.22), 1.15
    camera.azimuth, camera.elevation = 135, -22
    for row, robot in enumerate(("sawyer", "jaco")):
        runner = JobRunner(Job("pick_place", robot))
        runtime = LocalRuntime(runner.procedure, runner.world)
        runtime.begin(seed=5)
        with mujoco.Renderer(runner.world.model, HEIGHT, WIDTH) as renderer:
            for column, (name, step) in enumerate(MOMENTS):
                skill = runner.procedure.skill(name)
                while not (skill.running and skill.steps == step):
                    runtime.step(runner.procedure.root.act())
                renderer.update_scene(runner.world.data, camera)
                picture = Image.fromarray(renderer.render())
                ImageDraw.Draw(picture).text((8, HEIGHT - 26), name, "black", font_size=18)
                sheet.paste(picture, (column * WIDTH, row * HEIGHT))
    sheet.save(Path(__file__).with_name("pick_place.png"), optimize=True)


if __name__ == "__main__":
    main()
