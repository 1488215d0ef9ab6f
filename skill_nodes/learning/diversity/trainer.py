"""A learner as the training loop needs it: with a budget, evaluations and a state to store."""

import hashlib
import time
from collections import deque
from typing import Any

import msgspec
import torch

from skill_nodes.errors import InputError
from skill_nodes.learning.common.checkpoint import Checkpoint
from skill_nodes.learning.common.progress import Progress
from skill_nodes.learning.diversity.learner import DiscoveryLearner, pack
from skill_nodes.options import SkillSpec

_RECENT_EPISODES = 100


class DiscoveryTrainer:
    def __init__(self, learner: DiscoveryLearner) -> None:
        self._learner, sketch = learner, learner.sketch
        self.total = learner.STEPS if learner.config.steps is None else learner.config.steps
        self.recent: deque[bool] = deque(maxlen=_RECENT_EPISODES)
        self._since_evaluation: list[bool] = []
        parts = [
            (name, mark.entry, mark.skills, mark.ends_by) for name, mark in sketch.landmarks.items()
        ]
        described = pack([sketch.world_entries, sketch.order.orderings, parts])
        self._fingerprint = hashlib.sha256(described).hexdigest()

    @property
    def progress(self) -> Progress:
        return self._learner.progress

    @property
    def done(self) -> int:
        return self.progress.steps

    @property
    def finished(self) -> bool:
        """The latest chain is the one that is written, so an earlier success does not count."""
        target, history = self._learner.config.target_success, self.progress.history
        good = target is not None and bool(history) and history[-1]["success"] >= target
        return good or self._learner.finished or self.done >= self.total

    def advance(self) -> None:
        progress = self._learner.progress
        began, successes = time.process_time(), progress.successes
        self._learner.practise()
        progress.cpu_seconds += time.process_time() - began
        self.recent.append(progress.successes > successes)
        self._since_evaluation.append(self.recent[-1])

    def evaluate(self) -> dict[str, float]:
        learner, outcomes = self._learner, self._since_evaluation
        counts = learner.skill_counts().values()
        # Until practice has succeeded once, it would be long episodes for nothing.
        worthwhile = learner.progress.successes > 0
        figures = {
            "success": learner.evaluate(learner.config.evaluation_episodes) if worthwhile else 0.0,
            "training_success": sum(outcomes) / max(len(outcomes), 1),
            "landmarks_reached": sum(map(bool, counts)),
            "skills": sum(counts),
        }
        outcomes.clear()
        self.progress.record(figures)
        return figures

    def state(self) -> dict[str, Any]:
        packed = {
            name: torch.frombuffer(bytearray(content), dtype=torch.uint8)
            for name, content in self._learner.save().items()
        }
        return {"sketch": self._fingerprint, "learner": packed, "specs": self._specs()}

    def resume(self, checkpoint: Checkpoint) -> None:
        state = checkpoint.load()
        if state.get("sketch") != self._fingerprint:
            raise InputError(
                f"{checkpoint.path} comes from another world, other landmarks or other tests; "
                "undo the change, or discover into another --out"
            )
        for name, text in state.get("specs", {}).items():
            spec = self._learner.sketch.landmarks[name].skill.spec
            spec.require_match(msgspec.json.decode(text, type=SkillSpec), str(checkpoint.path))
        packed = state["learner"].items()
        self._learner.restore({name: content.numpy().tobytes() for name, content in packed})

    def _specs(self) -> dict[str, str]:
        marks = self._learner.sketch.landmarks.items()
        return {name: msgspec.json.encode(mark.skill.spec).decode() for name, mark in marks}
