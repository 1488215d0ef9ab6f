"""The cloned policy: an encoder, a head that draws chunks, and a head that says when to stop."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from skill_nodes.learning.cloning.encoding import ActionCoding, PrivilegedTarget, VectorEncoder
from skill_nodes.learning.cloning.examples import Examples
from skill_nodes.learning.cloning.mixture import MixtureHead
from skill_nodes.learning.cloning.nudges import Nudges
from skill_nodes.learning.cloning.ways import WayDistance
from skill_nodes.learning.common.export import SamplingNetwork
from skill_nodes.learning.common.networks import mlp
from skill_nodes.learning.vision.encoder import ImageEncoder
from skill_nodes.learning.vision.images import Images
from skill_nodes.learning.vision.pretrained import Pretrained
from skill_nodes.options.spec import SkillSpec

# A run has one stop among many steps. Weighing it up widens the region in which the clone stops,
# so that it does not hover just outside it.
_STOP_WEIGHT = 5.0
_STOP_LOSS_SHARE = 0.2
_SWITCH_WEIGHT = 5.0
"""Likewise for the few examples in which a discrete value, such as a gripper's, soon switches."""
_BLUR = 0.3
"""The noise on the features in training, per unit of `residual`."""
_NUDGE = 0.7
"""In s, per unit of `residual`."""
_RESIDUAL_RATE = 0.01
_MOST_RESIDUAL = 0.3
"""Regularisation raises the loss, and must not feed on itself."""
_DRAWS = 16
_UNPREDICTABLE = 0.12
"""The error of a person's next action, in the actions' standard deviations, is above this."""
_NO_WORSE = 1.2
_CLEAR_MARGIN = 1e-3


class ClonedSkill(SamplingNetwork):
    """Raw observations and noise in; a chunk of bounded actions and stop probabilities out.

    Args:
        sight: The encoder of the skill's images, if it sees any.
        pretrained: What comes before `sight`. Examples hold its results in place of images.

    Attributes:
        residual: The running loss of the actions: how much of them the observations do not explain.
            It is next to nothing for a script. A network could lower a person's only by learning
            each run by heart, so regularisation is in proportion to it.
        stop_sharpness: A factor on the logit of a stop when it acts.
    """

    residual: Tensor
    step_weights: Tensor
    stop_sharpness = 1.0

    def __init__(
        self,
        spec: SkillSpec,
        examples: Examples,
        hidden: Sequence[int],
        modes: int,
        sight: ImageEncoder | None = None,
        pretrained: Pretrained | None = None,
    ) -> None:
        super().__init__()
        self._horizon = horizon = examples.actions.shape[1]
        self.encoder = VectorEncoder(spec, examples)
        self.pretrained = pretrained
        self.sight, size = sight, self.encoder.size + (sight.size if sight else 0)
        nudges = Nudges(spec, examples)
        self.nudges = None if sight else nudges  # A nudge could not move what an image shows.
        self.target = PrivilegedTarget(examples.privileged) if sight else None
        self.coding = ActionCoding(spec.action, examples.actions[:, 0])
        rest = self.coding.encode(torch.zeros(len(spec.action.names)))
        ways = WayDistance(rest, self.coding.continuous(nudges.scale > 0))
        self.head = MixtureHead(size, hidden, horizon, modes, ways)
        self.noise_size = self.head.noise_size
        # Never shown a stop, it would still keep a small chance of one on every step.
        self.termination = mlp(size, hidden, horizon) if examples.stops.any() else None
        weights = 1 / torch.arange(1, horizon + 1)  # The first actions are played most often.
        self.register_buffer("step_weights", weights / weights.sum())
        self.register_buffer("residual", torch.zeros(()))

    def forward(self, observation: Tensor, noise: Tensor, **images: Tensor) -> tuple[Tensor, ...]:
        """With images, it gives their features too."""
        seen = self.see(images)
        return *self.decide(observation, seen, noise), *(() if seen is None else (seen,))

    def see(self, images: Images) -> Tensor | None:
        """The features of raw images."""
        if self.pretrained:
            images = {name: self.pretrained(name, each) for name, each in images.items()}
        return self._of_stored(images)

    def decide(
        self, observation: Tensor, seen: Tensor | None, noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        features = self._features(observation, seen)
        actions = self.coding.decode(self.head.sample(features, noise)[:, : self._horizon])
        if self.termination is None:
            return actions, torch.zeros_like(actions[:, :, 0])
        return actions, (
            self.stop_sharpness * self.termination(features)[:, : self._horizon]
        ).sigmoid()

    def hidden_weights(self) -> list[Tensor]:
        """The matrices and kernels of all layers but the last of each part."""
        parts = [part for part in (self.sight, self.head, self.termination) if part]
        each = ([weight for weight in part.parameters() if weight.ndim > 1] for part in parts)
        return [weight for weights in each for weight in weights[:-1]]

    def loss(self, examples: Examples) -> Tensor:
        shown, blur = examples, self.residual * _BLUR * torch.is_grad_enabled()
        if self.nudges and torch.is_grad_enabled():
            shown = self.nudges(examples, self.residual * _NUDGE)
        seen, targets = self._of_stored(examples.images), self.coding.encode(shown.actions)
        features = self._features(shown.observations, seen, blur)
        losses = self.head.loss(features, targets, shown.acted * self.step_weights, self.residual)
        weights = torch.ones_like(losses)
        for scores in self.coding.scores(targets[:, : self._horizon // 2]):
            weights = weights.masked_fill(scores.diff(dim=1).flatten(1).any(1), _SWITCH_WEIGHT)
        loss = (weights * losses).sum() / weights.sum()
        if torch.is_grad_enabled():
            self.residual.lerp_(loss.detach().clamp_max(_MOST_RESIDUAL), _RESIDUAL_RATE)
        if self.target and seen is not None and examples.privileged.numel():  # Bags have none.
            loss = loss + self.target.loss(seen, examples.privileged)
        if self.termination is None:
            return loss
        return loss + _STOP_LOSS_SHARE * functional.binary_cross_entropy_with_logits(
            self.termination(self._features(examples.observations, seen)),
            examples.stops,
            weight=examples.acted + _STOP_WEIGHT * examples.stops,
        )

    @torch.no_grad()
    def choose_replanning(self, examples: Examples) -> None:
        """Play a chunk, up to a quarter of it, for as long as a new one would be no real gain.

        When a person will let go is uncertain, and a clone that always planned again would put it
        off for ever. A script answers each observation afresh, and its clone gives single actions.
        """
        whole = examples.take(examples.acted.bool().all(1))
        features = self._features(whole.observations, self._of_stored(whole.images))
        targets = self.coding.encode(whole.actions)
        generator = torch.Generator().manual_seed(0)
        draws = torch.randn(_DRAWS, len(features), self.noise_size, generator=generator)
        errors = torch.stack(
            [(self.head.sample(features, noise) - targets).abs().mean(-1) for noise in draws]
        )
        best_so_far = errors.cumsum(2).argmin(0, keepdim=True)[:, :, :-1]
        keeping = errors[:, :, 1:].gather(0, best_so_far).mean((0, 1))
        fresh = errors[:, :, 0].mean()
        no_worse = keeping[: max(self._horizon // 4 - 1, 0)] < _NO_WORSE * fresh
        if fresh > _UNPREDICTABLE and (more := int(no_worse.cumprod(0).sum())):
            self.replan_after = 1 + more
        else:
            self._horizon = 1

    @torch.no_grad()
    def decisive(self, examples: Examples) -> Examples:
        """Those of `examples`, with raw images, at which no rounding could change a choice."""
        features = self._features(examples.observations, self.see(examples.images))
        likeliest = self.head.sample(features, torch.zeros(1, self.noise_size))
        margins = torch.ones(len(features))
        for scores in (*self.head.scores(features), *self.coding.scores(likeliest)):
            gaps = -scores.topk(2).values.diff()
            margins = torch.minimum(margins, gaps.flatten(1).amin(1))
        return examples.take(margins >= margins.max().clamp_max(_CLEAR_MARGIN))

    def _of_stored(self, images: Images) -> Tensor | None:
        return self.sight(images) if self.sight else None

    def _features(
        self, observations: Tensor, seen: Tensor | None, blur: Tensor | None = None
    ) -> Tensor:
        if seen is not None and not self.encoder.size:
            return seen
        features: Tensor = self.encoder(observations)
        if blur is not None:
            features = features + blur * torch.randn_like(features)
        return features if seen is None else torch.cat((features, seen), 1)
