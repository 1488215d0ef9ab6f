"""Observations and actions in the terms in which a clone learns. All of it is exported."""

from itertools import combinations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skill_nodes.learning.cloning.examples import Examples
from skill_nodes.learning.common.networks import Clip
from skill_nodes.options.poses import POSE_SIZE
from skill_nodes.options.spec import ActionSpec, Layout, SkillSpec

# Keeps a value that hardly varied in training from being blown up into noise.
_SMALLEST_SCALE = 1e-2
_JITTER_SCALE = 4.0
_NEAR = 0.06
"""In m. Offsets between poses are magnified up to about this length."""
_MOST_POSES = 8
_MOST_CATEGORIES = 100
_ROUNDING = 1e-6
_FINEST = 0.02
"""In standard deviations. Errors below this count no more for being small."""


def spread_of(rows: Tensor) -> Tensor:
    """The standard deviation of each column, of which there may be none."""
    return rows.std(0, correction=0) if rows.shape[1] else rows.sum(0)


class VectorEncoder(nn.Module):
    """Standardises the joined vectors, and keeps each input near the range that it was shown in.

    The demonstrations say nothing of what other values mean. So an input that never varied has no
    effect, and one that varied only by noise or rounding has next to none.

    It adds the offset between every two poses. From a few dozen runs a network would sooner learn
    each layout by heart than that it is the way from the block to the target that counts.
    """

    mean: Tensor
    scale: Tensor
    low: Tensor
    high: Tensor
    offsets: Tensor

    def __init__(self, spec: SkillSpec, examples: Examples) -> None:
        super().__init__()
        seen = examples.observations
        spread = spread_of(seen)
        # Noise changes from one step to the next by as much as it ever does.
        jitter = examples.changes.square().mean(0).sqrt()
        scale = torch.maximum(spread, _JITTER_SCALE * jitter).clamp_min(_SMALLEST_SCALE)
        margin = 2 * (spread - jitter).clamp_min(0)
        self.register_buffer("mean", seen.mean(0))
        self.register_buffer("scale", scale)
        self.register_buffer("low", seen.amin(0) - margin)
        self.register_buffer("high", seen.amax(0) + margin)
        self.register_buffer("offsets", _offsets(spec))
        self.size = sum(self.offsets.shape)

    def cover(self, observations: Tensor) -> None:
        """Widen the range to `observations`, which will be learned from too."""
        least, most = observations.to(self.low.device).aminmax(dim=0)
        self.low, self.high = self.low.minimum(least), self.high.maximum(most)

    def forward(self, observations: Tensor) -> Tensor:
        within = torch.minimum(torch.maximum(observations, self.low), self.high)
        standardized = (within - self.mean) / self.scale
        if not self.offsets.numel():
            return standardized
        return torch.cat((standardized, 2 * torch.tanh(within @ self.offsets / _NEAR)), 1)


def _offsets(spec: SkillSpec) -> Tensor:
    """The matrix that takes joined vectors to the differences between their poses' positions."""
    identity = np.eye(spec.observation_size)
    poses = [
        columns
        for name, columns in Layout(spec.vectors).split(identity).items()
        if name.endswith("_pose") and spec.vectors[name] == POSE_SIZE
    ]
    pairs = combinations(poses[:_MOST_POSES], 2)
    parts = [second[:, :3] - first[:, :3] for first, second in pairs]
    return torch.from_numpy(np.hstack([identity[:, :0], *parts])).float()


class PrivilegedTarget(nn.Module):
    """What a teacher knows and the student must see: an auxiliary target for an image encoder.

    It teaches the encoder far sooner than the actions alone would.
    """

    mean: Tensor
    weights: Tensor

    def __init__(self, privileged: Tensor) -> None:
        super().__init__()
        spread = spread_of(privileged)
        self.register_buffer("mean", privileged.mean(0))
        self.register_buffer("weights", torch.where(spread > _ROUNDING, 1 / spread, 0))

    def loss(self, features: Tensor, privileged: Tensor) -> Tensor:
        """Of the estimates with which `features` begin.

        A value's error counts in proportion to its own size. So one that the images do not show,
        and whose error stays large, does not drown out one that they show finely.
        """
        targets = (privileged - self.mean) * self.weights
        errors = (features[:, : len(self.mean)] - targets).abs().mean(0) * (self.weights > 0)
        return (errors / _FINEST).log1p().sum() / self.weights.count_nonzero().clamp_min(1)


class ActionCoding(nn.Module):
    """Standardises continuous values, and gives each category of a discrete one a score.

    Halfway between the categories 0 and 2 is then either of them, and never 1. A value that was
    only ever at its two bounds, as a gripper's often is, counts as discrete.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, spec: ActionSpec, actions: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", actions.mean(0))
        # Fine motions, in m/s, are all below the usual smallest scale.
        ranges = (torch.tensor(spec.high) - torch.tensor(spec.low)).clamp(_SMALLEST_SCALE, 1)
        self.register_buffer("scale", spread_of(actions).clamp_min(_SMALLEST_SCALE * ranges))
        self.clip = Clip(spec)
        self._categories: dict[int, tuple[float, float]] = {}  # The first, and the step.
        self._widths = [1] * len(spec.names)
        for index, (low, high) in enumerate(zip(spec.low, spec.high, strict=True)):
            shown = actions[:, index].unique()
            if spec.whole[index] and 0 < high - low < _MOST_CATEGORIES:
                self._categories[index], self._widths[index] = (low, 1.0), int(high - low) + 1
            elif torch.equal(shown, shown.new_tensor((low, high))):
                self._categories[index], self._widths[index] = (low, high - low), 2
        self.size = sum(self._widths)

    def encode(self, actions: Tensor) -> Tensor:
        standardized = (actions - self.mean) / self.scale
        if not self._categories:
            return standardized
        parts = list(standardized.split(1, -1))
        for index, (first, step) in self._categories.items():
            count = self._widths[index]
            nearest = ((actions[..., index] - first) / step).round().clamp(0, count - 1)
            parts[index] = functional.one_hot(nearest.long(), count).float()
        return torch.cat(parts, -1)

    def decode(self, codes: Tensor) -> Tensor:
        parts = list(codes.split(self._widths, -1))
        for index, part in enumerate(parts):
            if index in self._categories:
                first, step = self._categories[index]
                parts[index] = first + step * part.argmax(-1, keepdim=True).float()
            else:
                parts[index] = part * self.scale[index] + self.mean[index]
        actions: Tensor = self.clip(torch.cat(parts, -1))
        return actions

    def continuous(self, chosen: Tensor) -> Tensor:
        """For each value of a code, whether it stands for a continuous one of those `chosen`."""
        widths = torch.tensor(self._widths)
        return (chosen & (widths == 1)).repeat_interleave(widths)

    def scores(self, codes: Tensor) -> list[Tensor]:
        """The parts of `codes` of which `decode` takes the largest."""
        parts = codes.split(self._widths, -1)
        return [parts[index] for index in self._categories]
