"""Trains the shipped Walker2d primitives. Run it again to go on after an interruption."""

import argparse
from pathlib import Path

from tests.sim.walker_training.recipe import STAGES, train_in_stages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skill", choices=STAGES)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    request = parser.parse_args()
    model = request.out / f"walker_{request.skill}.onnx"
    train_in_stages(request.skill, STAGES[request.skill], model)


if __name__ == "__main__":
    main()
