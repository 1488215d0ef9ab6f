"""Arms as their makers publish them: one `profile` command each, then the scripted `pick_place`.

Give each arm as one quoted argument, with the words that `skill-nodes profile` takes:

    python -m benchmarks.arms so101.urdf "ur.urdf.xacro ur_type:=ur5e --gripper 2f_85.xacro"
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import skill_nodes
from skill_nodes.errors import SkillNodesError
from skill_nodes.robots.profile import load_profile


def measure(words: list[str], out: Path, episodes: int, seed: int) -> str:
    command = [sys.executable, "-m", "skill_nodes", "profile", *words, "--out", str(out)]
    written = subprocess.run(command, capture_output=True, text=True, check=False)
    if written.returncode:
        return f"no profile: {written.stderr.strip()}"
    profile = load_profile(out)
    try:
        ran = skill_nodes.run(
            "pick_place", robot=str(out), runtime="local", episodes=episodes, seed=seed
        )
    except SkillNodesError as error:
        return f"no run: {error}"
    arm = f"{len(profile.joints)} joints, workspace {profile.workspace}"
    return f"{ran.successes}/{episodes} ({arm})"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("arms", nargs="+", type=shlex.split, metavar="'MODEL ...'")
    parser.add_argument("--episodes", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1_000_000, help="of the first episode")
    parser.add_argument("--out", type=Path, help="an empty folder that keeps profiles and pictures")
    request = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for number, words in enumerate(request.arms):
            model = Path(words[0]).name
            out = (request.out or Path(scratch)) / f"{number}_{model.partition('.')[0]}.yaml"
            print(f"{model}: {measure(words, out, request.episodes, request.seed)}", flush=True)


if __name__ == "__main__":
    main()
