"""Peak memory of `train` on 100 and on 1,000 recorded episodes, and the speed of reading bags."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import skill_nodes
from skill_nodes.recording.deriving import derive_runs
from skill_nodes.runtime.job import Job

SEEDS = {"first": range(100), "rest": range(100, 1000)}


def peak_mib(algo: str, bags: list[Path], out: Path) -> float:
    """The resident memory of the command's process, with the pages of any file that it maps."""
    words = "train", "pick_place", "align", "--algo", algo, "--updates", 1000, "--out", out
    settings = "--set", "evaluation_episodes=0", "--bags", *bags
    command = [sys.executable, "-m", "skill_nodes", *map(str, (*words, *settings))]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{algo} did not train")
    return usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the bags, to use them again")
    with tempfile.TemporaryDirectory() as scratch:
        folder = parser.parse_args().keep or Path(scratch)
        bags = [folder / name for name in SEEDS]
        for bag, seeds in zip(bags, SEEDS.values(), strict=True):
            if not bag.exists():
                episodes = {"seed": seeds.start, "episodes": len(seeds)}
                skill_nodes.run("pick_place", runtime="local", record=bag, **episodes)

        for algo in ("bc", "iql"):
            few, many = (peak_mib(algo, bags[:n], Path(scratch, f"{algo}{n}.onnx")) for n in (1, 2))
            print(f"{algo}: {few:.0f} MiB for 100 episodes, {many:.0f} MiB for 1,000", flush=True)

        skill = Job("pick_place").skill_to_learn("align")
        next(derive_runs(bags[:1], skill))  # The first run also pays for compiling message types.
        for name, rewards in (("as recorded", False), ("derived from the world", True)):
            began = time.process_time()
            steps = sum(len(run.actions) for run in derive_runs(bags[:1], skill, rewards))
            print(f"{name}: {1000 * (time.process_time() - began) / steps:.3f} CPU ms a step")


if __name__ == "__main__":
    main()
