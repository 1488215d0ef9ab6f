"""The network that a teacher is cloned into."""

import numpy as np
import torch
from torch import nn

HIDDEN = 128
USUAL_ACTIONS = 0.15, 0.2, 0.1, 0.04, 0.04, 0.04, 0.2, 0.2, 0.2
"""The wrist is light for its gears, so its small actions matter as much as the arm's large ones."""
_NEAR = 0.05


def seen(task):
    """What a primitive observes: positions and velocities, which every task lists first."""
    return dict(list(task.observe().items())[:5])


def joined(task):
    return torch.from_numpy(np.hstack(list(seen(task).values()))).float()


class Student(nn.Module):
    """Three hidden layers, beside a linear path that can carry stiff feedback gains."""

    def __init__(self, samples):
        super().__init__()
        features = _features(samples)
        self.register_buffer("mean", features.mean(0))
        self.register_buffer("scale", features.std(0).clamp_min(0.1))
        self.register_buffer("usual", torch.tensor(USUAL_ACTIONS))
        inputs, outputs = features.shape[1], len(USUAL_ACTIONS)
        self.hidden = nn.Sequential(
            *(nn.Linear(inputs, HIDDEN), nn.SiLU()),
            *(nn.Linear(HIDDEN, HIDDEN), nn.SiLU()),
            *(nn.Linear(HIDDEN, HIDDEN), nn.SiLU()),
        )
        self.head = nn.Linear(HIDDEN + inputs, outputs)

    def unclipped(self, observations):
        inputs = (_features(observations) - self.mean) / self.scale
        return self.head(torch.cat([self.hidden(inputs), inputs], 1)) * self.usual

    def forward(self, observations):
        """Actions and termination, as in an ONNX skill. The procedure decides when it ends."""
        actions = self.unclipped(observations).clamp(-1, 1)
        return actions[:, None], torch.zeros_like(actions[:, :1])


def _features(observations):
    """Adds the way from the hand to the object, magnified where it is short."""
    gap = observations[:, 18:21] - observations[:, -3:]
    closeness = 1 / (gap.square().sum(1, keepdim=True) + _NEAR**2).sqrt()
    return torch.cat([observations, gap * closeness, _NEAR * closeness], 1)
