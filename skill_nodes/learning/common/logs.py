"""Curves of a training run, for TensorBoard and perhaps Weights & Biases."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboardX import SummaryWriter

from skill_nodes.errors import InputError, require_extra


class Curves:
    """Writes into `folder`, and to the Weights & Biases `project` if one is named."""

    def __init__(self, folder: Path, project: str, config: Mapping[str, Any]) -> None:
        self._run = None
        if project:
            require_extra("wandb")
            import wandb

            try:
                self._run = wandb.init(project=project, dir=folder, config=dict(config))
            except wandb.Error as error:
                fix = "run `wandb login`, or set WANDB_MODE=offline"
                raise InputError(f"Weights & Biases did not start: {error}; {fix}") from error
        self._board = SummaryWriter(str(folder))

    def add(self, step: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._board.add_scalar(name, value, step)
        self._board.flush()
        if self._run:
            self._run.log(dict(values), step=step)

    def close(self) -> None:
        self._board.close()
        if self._run:
            self._run.finish()
