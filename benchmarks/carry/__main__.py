"""Records 60 carries, clones them, and counts the clone's successes on unseen seeds.

It works through the command line, so that another installation can be measured alike. Words that
it does not know, such as `--horizon 50`, go to `train`.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

from skill_nodes.policies.onnx_file import OnnxOption

HERE = Path(__file__).parent
DEMONSTRATIONS = 60
SEEDS = {"report": (100, 1_001_000), "tune": (5000, 7000)}
"""The first of the recorded episodes, and of the unseen ones."""


def call(*words):
    """What the command prints, and the CPU seconds that it takes."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([*map(str, words), "--json"], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure(request, settings, folder):
    for name in ("procedure.yaml", "demonstrator.py", "scene.xml"):
        shutil.copy(HERE / name, folder)
    procedure, model = folder / "procedure.yaml", request.model or folder / "carry.onnx"
    if request.replan_after:
        chunks = f"learnable: true\n    chunks: {{replan_after: {request.replan_after}}}"
        procedure.write_text(procedure.read_text().replace("learnable: true", chunks))
    run = request.command, "run", procedure, "--runtime", "local", "--episodes"
    recorded, unseen = SEEDS[request.seeds]
    if not request.model:
        bag = request.bag or folder / "bag"
        if not bag.exists():
            shown, _ = call(*run, DEMONSTRATIONS, "--seed", recorded, "--record", bag)
            print(f"the demonstrator succeeds in {shown['success_rate']:.0%}")
        flow = sys.executable, "-m", "benchmarks.carry.flow"
        command = flow if request.flow else (request.command,)
        words = "train", procedure, "carry", "--bags", bag, "--out", model
        print(f"training takes {call(*command, *words, *settings)[1]:.0f} CPU s", flush=True)
    played, _ = call(*run, request.episodes, "--seed", unseen, "--use", f"carry={model}")
    successes = sum(episode["success"] for episode in played["episodes"])
    print(f"the clone succeeds in {successes} of {request.episodes}")
    print(f"inference takes {timeit.timeit(OnnxOption(model).run_blank, number=1000):.2f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    own = Path(sys.executable).with_name("skill-nodes")
    parser.add_argument("--command", default=own, help="an installation's `skill-nodes`")
    parser.add_argument("--model", type=Path, help="measure this file, and train nothing")
    parser.add_argument("--bag", type=Path, help="record here, unless it exists")
    parser.add_argument("--flow", action="store_true", help="flow matching, not the mixture")
    parser.add_argument("--replan-after", type=int)
    parser.add_argument("--seeds", choices=SEEDS, default="report")
    parser.add_argument("--episodes", type=int, default=200)
    with tempfile.TemporaryDirectory() as folder:
        measure(*parser.parse_known_args(), Path(folder))


if __name__ == "__main__":
    main()
