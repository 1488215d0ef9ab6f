"""Success of `pick_place` with clones of three views of `align`, all from one bag."""

import math
import tempfile
from pathlib import Path

import skill_nodes
from skill_nodes.options import Compute, Keep, Observation, RelativePose, Stack
from skill_nodes.skills.motion import yaw_of

RECORDED_EPISODES = 100
FIRST_UNSEEN_SEED, UNSEEN_EPISODES = 1_000_000, 200


def gap(observation: Observation) -> list[float]:
    """From the tool to the block, in m, and the yaw between them, in rad."""
    tool, block = observation["tool_pose"], observation["block_pose"]
    yaw = math.remainder(yaw_of(block.tolist()) - yaw_of(tool.tolist()), math.pi)
    return [*(block[:3] - tool[:3]), yaw]


VIEWS = {
    "the tool as seen from the block": [
        RelativePose("tool_in_block", "tool_pose", "block_pose", rotation="axes"),
        Keep(["tool_in_block"]),
    ],
    "four computed values in the base frame, and the tool's pose": [
        Compute("gap", 4, gap),
        Keep(["gap", "tool_pose"]),
    ],
    "the last three poses of the block in the tool, as quaternions": [
        RelativePose("block", "block_pose", "tool_pose", symmetry=2),
        Stack("block", 3),
        Keep(["block"]),
    ],
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        bag, model = Path(folder, "bag"), Path(folder, "align.onnx")
        skill_nodes.run("pick_place", episodes=RECORDED_EPISODES, runtime="local", record=bag)
        for name, observe in VIEWS.items():
            procedure = skill_nodes.load_procedure("pick_place")
            subtask = procedure.skill("align").subtask
            subtask.observe, subtask.reward = observe, []
            skill_nodes.train(procedure, "align", bags=bag, out=model)
            result = skill_nodes.run(
                procedure,
                episodes=UNSEEN_EPISODES,
                seed=FIRST_UNSEEN_SEED,
                runtime="local",
                use={"align": model},
            )
            print(f"{name}: {result.successes}/{UNSEEN_EPISODES}", flush=True)


if __name__ == "__main__":
    main()
