"""Draws docs/plug.gif. Run it with MUJOCO_GL=osmesa or egl on a machine with no screen."""

from pathlib import Path

import mujoco
import numpy as np
from PIL import Image, ImageDraw

from skill_nodes.runtime.job import Job, JobRunner
from skill_nodes.runtime.local import LocalRuntime

WIDTH, HEIGHT = 360, 280
SEED, TICKS_PER_FRAME, FRAMES_AT_THE_END = 0, 4, 15
TITLES = {"plug": "learned from two cameras", "plug_search": "blind search, scripted"}


def film(procedure: str) -> list[Image.Image]:
    """`seat` from close by, with what its cameras see."""
    runner = JobRunner(Job(procedure))
    runtime, seat = LocalRuntime(runner.procedure, runner.world), runner.procedure.skill("seat")
    runtime.begin(SEED)
    while not seat.running:
        runtime.step(runtime.act())
    world, frames = runner.world, []
    camera = mujoco.MjvCamera()
    camera.lookat, camera.distance = world.data.body("true_socket").xpos, 0.15
    camera.lookat[2] += 0.012
    camera.azimuth, camera.elevation = 160, -20
    renderer = mujoco.Renderer(world.model, HEIGHT, WIDTH)
    while True:
        if seat.steps % TICKS_PER_FRAME == 0 or not seat.running:
            renderer.update_scene(world.data, camera)
            renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
            frame = Image.fromarray(renderer.render())
            for row, name in enumerate(seat.spec.arrays):
                frame.paste(Image.fromarray(np.asarray(seat.view[name])), (8, 8 + 72 * row))
            draw = ImageDraw.Draw(frame)
            draw.rectangle((0, HEIGHT - 32, WIDTH, HEIGHT), "white")
            caption = f"{TITLES[procedure]}: {seat.steps / seat.spec.rate:.1f} s"
            draw.text((8, HEIGHT - 26), caption, "black", font_size=18)
            frames.append(frame)
        if not seat.running:
            renderer.close()
            return frames
        runtime.step(runtime.act())


def main() -> None:
    films, sheets = [film(procedure) for procedure in TITLES], []
    for index in range(max(map(len, films)) + FRAMES_AT_THE_END):
        sheets.append(Image.new("RGB", (WIDTH * len(films), HEIGHT)))
        for column, frames in enumerate(films):
            sheets[-1].paste(frames[min(index, len(frames) - 1)], (column * WIDTH, 0))
    palette = sheets[0].quantize(128)
    first, *rest = (sheet.quantize(palette=palette, dither=Image.Dither.NONE) for sheet in sheets)
    path = Path(__file__).with_name("plug.gif")
    first.save(path, save_all=True, append_images=rest, duration=20 * TICKS_PER_FRAME, loop=0)


if __name__ == "__main__":
    main()
