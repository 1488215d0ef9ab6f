"""Runs faults one after another on one stack, so that any damage adds up."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from tests.faults.arm.cell import Setup, open_cell
from tests.faults.arm.trial import run_trial, warm_up

Fault = tuple[str, int]
"""A kind and a seed."""


def run_batch(
    setup: Setup, faults: Sequence[Fault], patience: float, out: Path
) -> tuple[Setup, Sequence[Fault]]:
    """Adds each trial to `out` as a line of JSON, and keeps the log of a violation beside it.

    Returns the faults that are left for a fresh stack, once this one no longer works.
    """
    with (
        tempfile.TemporaryDirectory() as folder,
        open_cell(setup, Path(folder), patience, faults[0][1]) as cell,
    ):
        warm_up(cell)
        for done, (kind, seed) in enumerate(faults, 1):
            trial = run_trial(cell, kind, seed)
            if trial.violations:
                np.save(out.with_suffix(f".{seed}.npy"), cell.steps())
            with out.open("a") as lines:
                lines.write(json.dumps(asdict(trial)) + "\n")
            if trial.spoilt_its_stack:
                return setup, faults[done:]
    return setup, []
