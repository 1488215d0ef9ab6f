"""Whether an episode was judged, for bags of the first release, which do not say."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from skill_nodes.options.result import EpisodeResult

_ARM_JOINTS = {"sawyer": 7, "jaco": 6}


def infer_judged(result: EpisodeResult, robots: Collection[str], bag: Path) -> EpisodeResult:
    """That release had no judge on a real arm, and stored a finished procedure as a success.

    Its hardware bridge left two marks: `final_qpos` holds the arm's joints alone, without fingers
    or objects, and the bag has no replay.json. Neither is proof by itself. Where the bag does not
    name a shipped arm, the number of joints is unknown, and the stored success stands.

    Args:
        robots: Those that the bag's specs name.
    """
    arm_alone = any(_ARM_JOINTS.get(robot) == len(result.final_qpos) for robot in robots)
    replayable = ((bag if bag.is_dir() else bag.parent) / "replay.json").exists()
    if result.success and arm_alone and not replayable:
        return replace(result, success=False, score=0.0, judged=False)
    return replace(result, judged=True)
