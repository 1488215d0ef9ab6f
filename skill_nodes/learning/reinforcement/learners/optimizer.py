"""Adam (Kingma and Ba, 2015) for networks so small that bookkeeping outweighs arithmetic."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor
from torch.optim.adam import adam

Moments = dict[int, dict[str, Tensor]]
"""By the parameter's index, as in the state of `torch.optim.Adam`."""


class Optimizer:
    """Takes the steps of `torch.optim.Adam` in half the time, and does not import its compiler."""

    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        self._parameters, self._learning_rate = list(parameters), learning_rate
        self.moments: Moments = {}

    def __call__(self, loss: Tensor) -> Tensor:
        """Take one step down `loss`, and return it."""
        # Naming the parameters spares the gradients of any other network in the loss.
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        # Not made sooner, because a learner moves to its device after it is built.
        self.moments = self.moments or dict(enumerate(map(_first_moments, self._parameters)))
        with torch.no_grad():
            adam(
                self._parameters,
                [gradient.contiguous() for gradient in gradients],
                exp_avgs=[each["exp_avg"] for each in self.moments.values()],
                exp_avg_sqs=[each["exp_avg_sq"] for each in self.moments.values()],
                max_exp_avg_sqs=[],
                state_steps=[each["step"] for each in self.moments.values()],
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self._learning_rate,
                weight_decay=0.0,
                eps=1e-8,
                maximize=False,
            )
        return loss.detach()

    def restore(self, moments: Mapping[int, Mapping[str, Tensor]]) -> None:
        device = self._parameters[0].device
        self.moments = {
            index: {name: value.to(device, copy=True) for name, value in moments[index].items()}
            for index in sorted(moments)
        }


def _first_moments(parameter: Tensor) -> dict[str, Tensor]:
    zeros = torch.zeros_like(parameter)
    return {"step": parameter.new_zeros(()), "exp_avg": zeros, "exp_avg_sq": zeros.clone()}
