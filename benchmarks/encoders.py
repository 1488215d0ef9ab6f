"""The small image encoder beside a pretrained one, on few demonstrations of `align` by sight.

The demonstrations have one look, as a real cell's do. The clones are tried in it and in others.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.plug import inference_time
from skill_nodes import Procedure, camera, load_procedure, run, train
from skill_nodes.options import Keep, SuccessReward, Teacher
from skill_nodes.sim.pick_place import PickPlace

FIRST_UNSEEN_SEED = 1_000_000
LOOKS = {
    "the same look": {},
    "other looks": {
        "light": {"brightness": [0.6, 1.2], "direction": 0.5, "tint": 0.1},
        "color.world": 0.15,
        "background": 0.6,
    },
}


class WristFilmed(PickPlace):
    wrist = camera(parent="tool", position=(0.08, 0, -0.06), look_at=(0, 0, 0.1), fovy=80)


def by_sight(looks: dict) -> Procedure:
    """`pick_place` with an `align` that sees only the camera. Its script is the teacher."""
    procedure = load_procedure("pick_place", override=looks)
    procedure.task, align = WristFilmed, procedure.skill("align")
    align.teacher = Teacher(observe=align.subtask.observe)
    align.subtask = replace(
        align.subtask, observe=[Keep(["wrist_image"])], reward=[SuccessReward()]
    )
    return procedure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pretrained", default="timm/resnet18.a1_in1k")
    parser.add_argument("--demonstrations", type=int, default=20)
    parser.add_argument("--episodes", type=int, default=100)
    request = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        bag, taught = Path(folder, "bag"), {"align": "teacher"}
        run(by_sight({}), episodes=request.demonstrations, use=taught, record=bag, runtime="local")
        for name, encoder in {"small": "", "pretrained": request.pretrained}.items():
            model = Path(folder, f"{name}.onnx")
            settings = {"encoder": encoder, "evaluation_episodes": 0}
            trained = train(by_sight({}), "align", bags=bag, out=model, set=settings)
            seconds, action = trained.figures["cpu_seconds"], 1000 * inference_time(model)
            print(f"{name}: {seconds:.0f} CPU s to train, {action:.2f} ms for an action")
            for where, looks in LOOKS.items():
                played = run(
                    by_sight(looks),
                    episodes=request.episodes,
                    seed=FIRST_UNSEEN_SEED,
                    use={"align": model},
                    runtime="local",
                )
                print(f"  {played.success_rate:.0%} in {where}", flush=True)


if __name__ == "__main__":
    main()
