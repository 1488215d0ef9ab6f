"""One network for the whole of Hurdle, on the task's own reward. Run it again to go on.

It gets what the primitives got: their servos, their view of the curb, their draft and settings.
"""

import argparse
from pathlib import Path
from statistics import fmean, pstdev

from benchmarks.transitions import scores
from skill_nodes import Procedure, load_procedure
from skill_nodes.options import Skill
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.sim import walker
from tests.sim.walker_training.drafts import HOLD, drafted
from tests.sim.walker_training.recipe import FINE, ROUGH, train_in_stages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("millions", type=float, help="of the task's steps")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    request = parser.parse_args()
    task, millions = drafted(walker.Hurdle), request.millions / HOLD
    model = request.out / "walker_hurdle_flat.onnx"
    train_in_stages("jump", [(task, 0.4 * millions, ROUGH), (task, millions, FINE)], model)
    hurdle = load_procedure("walker_hurdle", transitions=False)
    subtask = hurdle.skill("jump").subtask
    subtask.succeed_when = None
    flat = Skill("jump", OnnxOption(model), subtask)
    scored = scores(Procedure(flat, environment=hurdle.environment))
    print(f"flat PPO: {fmean(scored):.2f} ({pstdev(scored):.2f})")


if __name__ == "__main__":
    main()
