"""The topics between the viewer node and the others. None can make a sender wait."""

import math
import time
from array import array
from dataclasses import replace
from typing import Any

import numpy as np
from skill_interfaces import msg

from skill_nodes.nodes.process.fast_lane import tick_qos
from skill_nodes.options.outcome import Cause, Outcome, Status
from skill_nodes.options.poses import POSE_SIZE
from skill_nodes.recording.messages import outcome_fields
from skill_nodes.runtime.state import Scene, SkillStatus
from skill_nodes.runtime.take_over import Hand

SCENE = "bridge/scene"
READINGS = "bridge/readings"
"""A scene's `readings`, as JSON in a String."""
PACE = "bridge/pace"
HALT = "bridge/halt"
SKILL_STATUS = "skills/status"
HAND = "skills/hand"
TAKE_REQUEST = "viewer/take_request"
FINISH = "viewer/finish"
NEWEST = tick_qos(1)
RECENT = tick_qos(100)


def scene_message(scene: Scene) -> Any:
    poses = array("d", scene.body_poses.tobytes())
    return msg.Scene(tick=scene.tick, body_poses=poses, tool_pose=scene.tool_pose)


def scene_from(message: Any) -> Scene:
    poses = np.array(message.body_poses).reshape(-1, POSE_SIZE)
    return Scene(message.tick, poses, tuple(message.tool_pose))


def status_message(status: SkillStatus) -> Any:
    return msg.SkillStatus(**{**status._asdict(), "outcome": _outcome_message(status.outcome)})


def status_from(message: Any) -> SkillStatus:
    fields = {name: getattr(message, name) for name in SkillStatus._fields}
    return SkillStatus(**{**fields, "outcome": _outcome_from(message.outcome)})


def hand_message(hand: Hand) -> Any:
    return msg.Hand(
        skill=hand.skill,
        take_over=hand.take_over,
        tool_pose=hand.tool_pose,
        gripper=[] if hand.gripper is None else [hand.gripper],
        outcome=_outcome_message(hand.outcome),
    )


def hand_from(message: Any) -> Hand:
    """Any client may send one. A pose that makes no sense stops the arm."""
    pose = tuple(message.tool_pose)
    sound = len(pose) == POSE_SIZE and math.isfinite(sum(pose))
    gripper = next(filter(math.isfinite, message.gripper), None)
    outcome, now = _outcome_from(message.outcome), time.monotonic()
    return Hand(message.skill, message.take_over, pose if sound else (), gripper, outcome, now)


def _outcome_message(outcome: Outcome | None) -> Any:
    """Without its data, which the page does not show."""
    return outcome_fields(replace(outcome, data={}) if outcome else Outcome(), msg.Outcome)


def _outcome_from(message: Any) -> Outcome | None:
    ended = Status.UNKNOWN < message.status <= max(Status)
    if not ended or message.cause > max(Cause):
        return None
    return Outcome(
        Status(message.status), message.text, {}, message.truncated, Cause(message.cause)
    )
