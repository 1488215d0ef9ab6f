"""Seeded faults on a stack that drives an arm. Exits with 1 if a promise is broken."""

import argparse
import json
import os
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from itertools import count, cycle, islice
from multiprocessing import get_context
from pathlib import Path
from random import Random

from benchmarks.faults.batch import Fault, run_batch
from skill_nodes.cli.output import table
from skill_nodes.nodes.process.node import DEFAULT_PATIENCE
from tests.faults.arm import link
from tests.faults.arm.cell import DRIVER, Setup
from tests.faults.arm.kinds import ACROSS_A_LINK, KINDS, ON_ONE_MACHINE
from tests.faults.arm.trial import Trial

SHARES = {
    Setup(): 0.45,
    Setup(procedure="with_gripper"): 0.15,
    Setup("velocity"): 0.2,
    Setup(far=(DRIVER,)): 0.05,
    Setup("velocity", far=(DRIVER,)): 0.03,
    Setup(far=("bridge",)): 0.03,
    Setup(far=("bridge", DRIVER)): 0.03,
    Setup(far=("skill_first", "skill_second")): 0.03,
    Setup(procedure="with_gripper", far=("sequencer",)): 0.03,
}
_FAULTS_PER_STACK = 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--patience", type=float, default=DEFAULT_PATIENCE, help="in s")
    parser.add_argument("--stacks", type=int, default=2, help="how many run at once")
    parser.add_argument("--kind", choices=KINDS, help="only the faults of this kind")
    parser.add_argument("--only", type=int, nargs="+", metavar="SEED", help="only these faults")
    parser.add_argument("--out", type=Path, help="add each trial to this file, and resume from it")
    request = parser.parse_args()

    began, plan = time.monotonic(), dict(_plan(request))
    with tempfile.TemporaryDirectory() as folder:
        out = request.out or Path(folder, "trials.jsonl")
        _run(plan, request, out)
        done = _read(out, request.patience)
    trials = [done[str(setup), *fault] for setup in plan for fault in plan[setup]]
    for trial in trials:
        for promise, detail in trial.violations:
            where = f"{trial.setup}; victim {trial.victim}; stall {trial.stall * 1e3:.0f} ms"
            print(f"{trial.kind} {trial.seed} ({where}): {promise}: {detail}")
    print(_table(trials))
    print(f"{time.monotonic() - began:.0f} s; load average {os.getloadavg()[1]:.1f} over 5 min")
    sys.exit(any(trial.violations for trial in trials))


def _plan(request: argparse.Namespace) -> Iterator[tuple[Setup, list[Fault]]]:
    """Whole rounds of the kinds as far as possible, in a drawn order."""
    seeds, rng, obstacle = count(request.seed * 10**6), Random(request.seed), link.obstacle()
    for setup, share in SHARES.items():
        kinds = ACROSS_A_LINK if setup.far else ON_ONE_MACHINE
        one_round = [kind for kind, (_, weight) in kinds.items() for _ in range(weight)]
        rng.shuffle(one_round)
        drawn = list(islice(cycle(one_round), round(share * request.faults)))
        rng.shuffle(drawn)
        faults = [
            (kind, seed)
            for kind, seed in zip(drawn, seeds, strict=False)
            if request.kind in (None, kind) and seed in (request.only or [seed])
        ]
        if faults and setup.far and obstacle:
            print(f"left out {len(faults)} faults across a link: {obstacle}")
        else:
            yield setup, faults


def _run(plan: dict[Setup, list[Fault]], request: argparse.Namespace, out: Path) -> None:
    """Runs the faults that `out` lacks."""
    done, batches, busy = _read(out, request.patience), deque(), set()
    for setup, faults in plan.items():
        left = [fault for fault in faults if (str(setup), *fault) not in done]
        starts = range(0, len(left), _FAULTS_PER_STACK)
        batches += [(setup, left[start : start + _FAULTS_PER_STACK]) for start in starts]
    # A fresh process for each stack, because a link moves its process into a namespace.
    with ProcessPoolExecutor(request.stacks, get_context("spawn"), max_tasks_per_child=1) as pool:
        while batches or busy:
            while batches and len(busy) < request.stacks:
                busy.add(pool.submit(run_batch, *batches.popleft(), request.patience, out))
            ended, busy = wait(busy, return_when=FIRST_COMPLETED)
            batches.extendleft(batch for each in ended if (batch := each.result())[1])


def _read(out: Path, patience: float) -> dict[tuple[str, str, int], Trial]:
    lines = out.read_text().splitlines() if out.exists() else []
    trials = (Trial(**json.loads(line)) for line in lines)
    return {(t.setup, t.kind, t.seed): t for t in trials if t.patience == patience}


def _table(trials: Sequence[Trial]) -> str:
    heads = ("fault", "count", "goals", "succeeded", "stops")
    heads += ("rest: bridge", "sequencer", "other", "jolt", "next goal", "violations")
    groups = {kind: [t for t in trials if t.kind == kind] for kind in KINDS}
    groups["in velocity mode"] = [t for t in trials if t.setup.startswith("velocity")]
    groups["all"] = trials
    return table(heads, [_row(name, group) for name, group in groups.items() if group])


def _row(name: str, trials: Sequence[Trial]) -> tuple[str, ...]:
    slowest = dict.fromkeys(("bridge", "sequencer", "other"), 0.0)
    for trial in trials:
        victim = trial.victim if trial.victim in slowest else "other"
        slowest[victim] = max(slowest[victim], trial.rest)
    cells = (
        name,
        len(trials),
        sum(trial.goals for trial in trials),
        sum(trial.succeeded for trial in trials),
        sum(trial.rest > 0 for trial in trials),
        *(f"{rest * 1e3:.0f} ms" if rest else "" for rest in slowest.values()),
        f"{max(trial.jolt for trial in trials):.2f} rad/s",
        f"{max(trial.recovery for trial in trials):.1f} s",
        sum(len(trial.violations) for trial in trials),
    )
    return tuple(map(str, cells))


if __name__ == "__main__":
    main()
