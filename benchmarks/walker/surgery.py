"""Changes the inputs of a checkpoint's networks without changing what they do."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch.nn import functional

_BODY, _OBSTACLE, _WAVES = 17, 2, 6
_NOTHING_IN_SIGHT = torch.tensor([5.1, 5.2, *[0.0] * _WAVES])


def add_waves(checkpoint: Path) -> None:
    """Give the jump the inputs `waves`, which it ignores at first, unless it has them."""

    def widen(name, values):
        if values.dim() > 1:
            return functional.pad(values, (0, 0, 0, _WAVES))
        return functional.pad(values, (0, _WAVES), value=0.4 * name.endswith(("variance", "scale")))

    content = torch.load(checkpoint)
    content["spec"] = content["spec"].replace('"obstacle":2}', '"obstacle":2,"waves":6}')
    _resize(content, _BODY + _OBSTACLE, widen)
    torch.save(content, checkpoint)


def hide_obstacle(jump: Path, checkpoint: Path) -> None:
    """Begin a run from the jump as it behaves with no obstacle in sight."""
    content = torch.load(jump)
    content["spec"] = content["spec"].replace(',"obstacle":2,"waves":6', "")
    state = content["state"]
    learner = state["learner"]
    mean, scale = (learner[f"policy.standardize.{name}"][_BODY:] for name in ("mean", "scale"))
    for network in ("policy.network", "value"):
        weights = learner[f"{network}.weight0"][:, _BODY:]
        learner[f"{network}.bias0"] += (_NOTHING_IN_SIGHT - mean) / scale @ weights
    state["best_policy"] = {name: learner[f"policy.{name}"] for name in state["best_policy"]}
    state["progress"] = {"steps": 0}

    def narrow(_, values):
        return values.narrow(int(values.dim() > 1), 0, _BODY).clone()

    _resize(content, _BODY + _OBSTACLE + _WAVES, narrow)
    checkpoint.parent.mkdir(exist_ok=True)
    torch.save(content, checkpoint)


def _resize(content: dict, inputs: int, change: Callable) -> None:
    learner = content["state"]["learner"]
    moments = [part for adam in learner["_extra_state"]["moments"] for part in adam.values()]
    for tensors in (learner, content["state"]["best_policy"], *moments):
        for name, values in tensors.items():
            if torch.is_tensor(values) and inputs in values.shape:
                tensors[name] = change(name, values)
