"""Keeps a training apart from what the calling program does with torch."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from tqdm import tqdm

_CACHE_VARIABLE = "TORCHINDUCTOR_CACHE_DIR"
"""torch sets it when it exports."""
_TURN = threading.RLock()


@contextmanager
def isolated_torch() -> Iterator[None]:
    """Gives a training torch's defaults, and the caller its own settings and random state back.

    These belong to the whole process, so trainings in several threads take turns.
    """
    with _TURN, ExitStack() as restore:
        exporter = logging.getLogger("torch.onnx")
        restore.callback(exporter.setLevel, exporter.level)
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        restore.callback(torch.set_default_dtype, torch.get_default_dtype())
        if _CACHE_VARIABLE not in os.environ:
            restore.callback(os.environ.pop, _CACHE_VARIABLE, None)
        # The exporter's hidden progress bar would leave tqdm's monitor thread running.
        restore.callback(setattr, tqdm, "monitor_interval", tqdm.monitor_interval)
        tqdm.monitor_interval = 0
        gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
        restore.enter_context(torch.random.fork_rng(gpus))
        restore.enter_context(torch.inference_mode(False))
        restore.enter_context(torch.enable_grad())
        if torch.get_default_device().type != "cpu":
            restore.enter_context(torch.device("cpu"))
        torch.set_default_dtype(torch.float32)
        yield
