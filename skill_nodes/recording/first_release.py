"""What the first release's files do not state, inferred from what they do."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from skill_nodes.options.outcome import Cause, Status
from skill_nodes.options.result import EpisodeResult

_ARM_JOINTS = {"sawyer": 7, "jaco": 6}
_CAUSES = (
    (
        Status.PREEMPTED,
        "it was canceled|it was halted by hand|the world was reset"
        "|the page was lost during a take-over"
        "|the recording (has a gap|ends first)"
        r"|(the bridge|sequencer|skill_\w+) is shutting down",
        Cause.INTERRUPTION,
    ),
    (Status.PREEMPTED, "taken over", Cause.TAKE_OVER),
    (Status.PREEMPTED, "handed back", Cause.PERSON),
    (Status.SUCCEEDED, "demonstrated by hand", Cause.PERSON),
    (Status.FAILED, "given up by hand", Cause.PERSON),
)


def infer_cause(status: Status, text: str) -> Cause:
    for its_status, pattern, cause in _CAUSES:
        if status is its_status and re.fullmatch(pattern, text):
            return cause
    return Cause.NONE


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
