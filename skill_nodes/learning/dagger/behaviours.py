"""Who drives in DAgger's episodes, and how. An action ends with a stop, if that is above 0."""

from functools import lru_cache

import numpy as np
import torch

from skill_nodes.environments.teacher_feed import ACTION, ACTS, MOMENT, STOPS
from skill_nodes.learning.cloning.network import ClonedSkill
from skill_nodes.learning.common.tables import Rows
from skill_nodes.learning.dagger.config import DaggerConfig
from skill_nodes.learning.dagger.lesson import inputs_in
from skill_nodes.learning.reinforcement.problem import Floats
from skill_nodes.options.durations import ticks_in
from skill_nodes.options.spec import Array, SkillSpec

_STRETCH = 0.3
"""In s: for how long one driver drives, and the noise keeps its course."""
_LINGERING = 0.2
"""In s: how long the student plays on, on average, where the teacher would stop."""
_WIDEST_RANGE = 1e6


class Student:
    """Plays the likeliest action of `network`, and stops as a runtime would stop it."""

    def __init__(self, network: ClonedSkill, spec: SkillSpec) -> None:
        self._network, self._spec = network, spec
        self._rng = np.random.default_rng(0)

    @torch.no_grad()
    def __call__(self, rows: Rows) -> Floats:
        network, device = self._network, self._network.residual.device
        vectors, images = inputs_in(rows, self._spec)
        seen = network.see({name: each.to(device) for name, each in images.items()})
        noise = torch.zeros(1, network.noise_size, device=device)
        outputs = network.decide(vectors.to(device), seen, noise)
        actions, termination = (output[:, 0].cpu().numpy() for output in outputs)
        stops = self._rng.random(len(rows)) < termination
        return np.column_stack((actions, stops)).astype(np.float32)


class Exploration:
    """The teacher and the `student` take turns, with noise that wanders smoothly.

    Only the teacher ends a run, so a student learns to go on where it would stop too early. It
    also plays a little past the teacher's end, since a run would otherwise show a single stop.
    """

    def __init__(
        self,
        student: Student | None,
        spec: SkillSpec,
        config: DaggerConfig,
        rng: np.random.Generator,
    ) -> None:
        self._student, self._rng = student, rng
        self._share = config.teacher_share if student else 1.0
        self._stretch, self._lingering = (ticks_in(s, spec.rate) for s in (_STRETCH, _LINGERING))
        ranges = np.subtract(spec.action.high, spec.action.low)
        noisy = ~np.array(spec.action.whole) & (ranges < _WIDEST_RANGE)
        self._spread = config.noise * noisy * ranges / 2
        self._salt = int(rng.integers(2**32))  # A start that is played again goes another way.
        self._draw = lru_cache(4 * config.environments)(self._drawn)

    def __call__(self, rows: Rows) -> Floats:
        acts, stops = rows[ACTS][:, 0], rows[STOPS][:, 0]
        turns, noise = zip(
            *(self._at(*moment[:2]) for moment in rows[MOMENT].tolist()), strict=True
        )
        taught, actions = np.array(turns) < self._share, rows[ACTION]
        if self._student and not taught.all():
            actions = np.where(taught[:, None], actions, self._student(rows)[:, :-1])
        ends = self._rng.random(len(rows)) < np.where(taught, stops, stops / self._lingering)
        ends |= acts + stops == 0
        return np.column_stack((actions + self._spread * noise, ends)).astype(np.float32)

    def _at(self, seed: int, tick: int) -> tuple[float, Array]:
        stretch, into = divmod(tick, self._stretch)
        (turn, first), (_, last) = self._draw(seed, stretch), self._draw(seed, stretch + 1)
        return turn, first + (last - first) * into / self._stretch

    def _drawn(self, seed: int, stretch: int) -> tuple[float, Array]:
        """Runs range from no noise to twice the usual, so that some of them get to their end."""
        strength = np.random.default_rng((self._salt, seed)).uniform(0, 2)
        rng = np.random.default_rng((self._salt, seed, stretch + 1))
        return rng.random(), strength * rng.standard_normal(len(self._spread))
