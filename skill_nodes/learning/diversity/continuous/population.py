"""The controllers that have reached one landmark from one kind of start, by where they ended."""

import msgspec
import numpy as np

from skill_nodes.learning.diversity.continuous.controller import mutate, random_parameters
from skill_nodes.options import SkillSpec
from skill_nodes.options.spec import Array

_ARRIVALS_PER_SKILL = 30
"""How many end states are collected before they are clustered."""
_REMEMBERED = 40
"""A skill is the weighted mean of this many of the latest arrivals in its cluster."""
_HASTE = 3
"""How much quick arrivals are favoured. Slow ones have usually scraped along something."""
_NEIGHBOURS = 5
_BLIND_SHARE = 0.25
"""Of the exploring runs, so that not everything descends from the first lucky guess."""


class Arrival(msgspec.Struct):
    parameters: Array
    end: Array
    ticks: int


class Population(msgspec.Struct, forbid_unknown_fields=True):
    """Explores for different ends, clusters them, and fits a skill to each cluster.

    Attributes:
        skills: How many clusters to make.
        scale: The length of the first observation.
        ends_by: Which of the observed values make up an end state.
        centres: Of the clusters, once there are any.
        variance: Within the clusters.
        variations: How often each skill has been varied.
    """

    skills: int
    scale: float
    ends_by: list[int]
    arrivals: list[Arrival] = []
    centres: list[Array] = []
    variance: float = 1.0
    variations: list[int] = []

    def add(self, arrival: Arrival) -> None:
        self.arrivals.append(arrival)
        enough = 1 if self.skills == 1 else _ARRIVALS_PER_SKILL * self.skills
        if len(self.arrivals) == enough:
            centres, self.variance = _cluster(self.ends(), self.skills)
            self.centres, self.variations = list(centres), [0] * len(centres)

    def ends(self) -> Array:
        return np.array([arrival.end for arrival in self.arrivals])

    def posterior(self, ends: Array) -> Array:
        """The probability of each skill, given each of `ends`."""
        distances = _squared_distances(ends, np.array(self.centres))
        odds = np.exp((distances.min(1, keepdims=True) - distances) / (2 * self.variance))
        probabilities: Array = odds / odds.sum(1, keepdims=True)
        return probabilities

    def explore(self, spec: SkillSpec, rng: np.random.Generator) -> Array:
        """A blind guess, or a change to a controller that ended far from the others."""
        if not self.arrivals or rng.random() < _BLIND_SHARE:
            return random_parameters(spec, self.scale, rng)
        ends = self.ends()
        novelty = np.sort(_squared_distances(ends, ends))[:, : _NEIGHBOURS + 1].sum(1) + 1e-12
        parent = self.arrivals[rng.choice(len(ends), p=novelty / novelty.sum())]
        return mutate(parent.parameters, spec, self.ends_by, self.scale, rng)

    def vary(self, skill: int, spec: SkillSpec, rng: np.random.Generator) -> Array:
        """Parameters to try, spread as the skill's arrivals are."""
        self.variations[skill] += 1
        mean, deviation = self.fit(skill)
        everything = range(spec.observation_size)
        return mutate(rng.normal(mean, deviation), spec, everything, self.scale / 4, rng)

    def fit(self, skill: int) -> tuple[Array, Array]:
        """The mean and spread of the parameters, by reward-weighted regression.

        Weighting by the skill's probability is weighting by the exponential of the diversity
        reward, so a skill is drawn to ends that only it explains.
        """
        shares = self.posterior(self.ends())
        own = np.flatnonzero(shares.argmax(1) == skill)[-_REMEMBERED:]
        parameters = np.array([self.arrivals[index].parameters for index in own])
        ticks = np.array([self.arrivals[index].ticks for index in own]) + 1
        weights = shares[own, skill] * (ticks.min() / ticks) ** _HASTE
        mean = np.average(parameters, axis=0, weights=weights)
        return mean, np.sqrt(np.average((parameters - mean) ** 2, axis=0, weights=weights))


def _cluster(points: Array, count: int) -> tuple[Array, float]:
    """k-means from points that lie far apart: at most `count` centres, and the variance."""
    centres = points[:1]
    for _ in range(count - 1):
        centres = np.vstack([centres, points[_squared_distances(points, centres).min(1).argmax()]])
    for _ in range(100):
        labels = _squared_distances(points, centres).argmin(1)
        centres = np.array([points[labels == label].mean(0) for label in np.unique(labels)])
    variance = _squared_distances(points, centres).min(1).mean()
    return centres[np.argsort(centres[:, np.ptp(points, axis=0).argmax()])], float(variance) + 1e-12


def _squared_distances(points: Array, others: Array) -> Array:
    distances: Array = ((points[:, None] - others) ** 2).sum(2)
    return distances
