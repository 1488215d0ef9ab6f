"""A reward for progress, which leads a learner to where its rare reward can be found."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor, nn

from skill_nodes.errors import InputError
from skill_nodes.options import DistanceReward, Skill

_SMALLEST_SCALE = 1e-6


class WeightedDistance(NamedTuple):
    """From some `columns` of a joined observation to other columns, or to fixed values."""

    columns: list[int]
    to: list[int] | tuple[float, ...]
    weight: float = 1.0

    def __call__(self, observations: Tensor) -> Tensor:
        to = self.to
        there = observations[:, to] if isinstance(to, list) else observations.new_tensor(to)
        return self.weight * (observations[:, self.columns] - there).square().sum(1).sqrt()


def distances_of(skill: Skill) -> list[WeightedDistance]:
    """What the prepared `skill` should bring down, as far as its view shows it.

    Those are the `distance` terms of its reward or, with none, how far the tool is from each pose
    that it sees relative to the tool.
    """
    sizes = skill.spec.vectors
    ends = zip(sizes.items(), accumulate(sizes.values()), strict=True)
    columns = {name: list(range(end - size, end)) for (name, size), end in ends}
    return list(_in_reward(skill, columns)) or list(_from_tool(skill, columns))


class ProgressReward(nn.Module):
    """Pays for each step's gain in closeness, which is 1 where the skill's distances are all zero.

    The gains of a run add up to less than `weight` whatever its path and length, so nothing is won
    by circling, or by stopping early to escape a cost.

    Attributes:
        scale: The sum of the distances at which closeness is a half: its mean in the first batch.
    """

    scale: Tensor

    def __init__(self, skill: Skill, weight: float) -> None:
        super().__init__()
        self._distances, self._weight = distances_of(skill), weight
        if not self._distances:
            raise InputError(
                f"skill {skill.name!r} has no distance for shaping to bring down; give it a "
                "`distance` reward on what it observes, or leave that setting out"
            )
        self.register_buffer("scale", torch.zeros(()))

    def forward(self, observations: Tensor, next_observations: Tensor) -> Tensor:
        both = torch.cat((observations, next_observations))
        far = torch.stack([distance(both) for distance in self._distances]).sum(0)
        if not self.scale:
            self.scale = far.mean().clamp_min(_SMALLEST_SCALE)
        before, after = (self.scale / (self.scale + far)).chunk(2)
        return self._weight * (after - before)


def _in_reward(skill: Skill, columns: dict[str, list[int]]) -> Iterator[WeightedDistance]:
    for term in skill.subtask.reward:
        if not (isinstance(term, DistanceReward) and term.weight > 0 and term.of in columns):
            continue
        index = range(len(columns[term.of])) if term.index is None else term.index
        here = [columns[term.of][each] for each in index]
        if not isinstance(term.to, str):
            yield WeightedDistance(here, (0.0,) if term.to is None else tuple(term.to), term.weight)
        elif term.to in columns:
            yield WeightedDistance(here, [columns[term.to][each] for each in index], term.weight)


def _from_tool(skill: Skill, columns: dict[str, list[int]]) -> Iterator[WeightedDistance]:
    meaning = skill.spec.meaning
    assert meaning is not None
    for name, key in meaning.view.items():
        term = meaning.terms[key]
        poses = [meaning.terms[source] for source in term.inputs.values()]
        between_two = term.kind == "relative_pose" and "frame" in term.inputs
        if between_two and any(pose.is_observation("tool_pose") for pose in poses):
            yield WeightedDistance(columns[name][:3], (0.0,))
