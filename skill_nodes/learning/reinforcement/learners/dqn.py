"""Double DQN (van Hasselt et al., 2016) with a duelling head (Wang et al., 2016)."""

import torch
from torch import Tensor
from torch.nn import functional

from skill_nodes.learning.reinforcement.config import DqnConfig
from skill_nodes.learning.reinforcement.learners.base import Learner, Losses, Minibatch
from skill_nodes.learning.reinforcement.learners.values import TargetNetwork, TdTargets
from skill_nodes.learning.reinforcement.policy import Policy
from skill_nodes.learning.reinforcement.problem import Problem


class Dqn(Learner):
    """The policy's outputs are each choice's advantage, then the state's value."""

    def __init__(self, problem: Problem, config: DqnConfig) -> None:
        super().__init__(problem, config)
        self.policy = Policy(problem, config, extra=1)
        self.target = TargetNetwork(self.policy.network, tau=config.target_rate)
        self.td_targets = TdTargets(config.discount)
        self._improve = self.optimizer(self.policy.parameters())

    def update(self, batch: Minibatch) -> Losses:
        values = _values(self.policy.outputs(batch.features))
        return {"critic": self._improve(self._error(values, batch))}

    def imitate(self, batch: Minibatch) -> Losses:
        # Choices that the teacher never makes are held below its own, by one step's discount.
        values, taught = _values(self.policy.outputs(batch.features)), batch.actions.long()
        margin = self.td_targets.span * (1 - self.config.discount)
        others = torch.full_like(values, margin).scatter(1, taught, 0.0)
        excess = (values + others).amax(1) - values.gather(1, taught)[:, 0]
        return {"imitation": self._improve(self._error(values, batch) + excess.mean())}

    def _error(self, values: Tensor, batch: Minibatch) -> Tensor:
        self.target.polyak_update()
        with torch.no_grad():
            best = self.policy.greedy(batch.next_features).long()
            after = _values(self.target.network(batch.next_features)[0]).gather(1, best)
            targets = self.td_targets(batch, after[:, 0])
        return functional.smooth_l1_loss(values.gather(1, batch.actions.long())[:, 0], targets)


def _values(outputs: Tensor) -> Tensor:
    advantages, value = outputs[:, :-1], outputs[:, -1:]
    return value + advantages - advantages.mean(1, keepdim=True)
