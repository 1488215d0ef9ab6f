"""Seeded faults on real processes. Exits with 1 if a promise of docs/faults.md is broken."""

import argparse
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import count, cycle, islice
from multiprocessing import get_context
from random import Random

from benchmarks.faults import link
from benchmarks.faults.kinds import ACROSS_A_LINK, ON_ONE_MACHINE
from benchmarks.faults.trial import Trial, run_trials
from skill_nodes.cli.output import table
from skill_nodes.nodes.process import DEFAULT_PATIENCE

STOP_LIMIT = 0.1
_STACKS_AT_ONCE = 2
# The procedure, the nodes on the far side of the link, and the share of all faults.
STACKS = [
    ("serial", (), 0.4),
    ("concurrent", (), 0.4),
    ("serial", ("bridge",), 0.05),
    ("serial", ("skill_out", "skill_back"), 0.05),
    ("serial", ("sequencer",), 0.05),
    ("concurrent", ("skill_out", "sequencer"), 0.05),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--patience", type=float, default=DEFAULT_PATIENCE, help="in s")
    parser.add_argument("--kind", choices=[*ON_ONE_MACHINE, *ACROSS_A_LINK], help="only this one")
    request = parser.parse_args()

    began, seeds, runs, trials = time.monotonic(), count(request.seed * 10**6), {}, []
    # A fresh process for each stack, because a link moves its process into a namespace.
    with ProcessPoolExecutor(_STACKS_AT_ONCE, get_context("spawn"), max_tasks_per_child=1) as pool:
        for procedure, far, share in STACKS:
            kinds = _draw(bool(far), request.kind, round(share * request.faults), next(seeds))
            if far and (obstacle := link.obstacle()):
                print(f"left out {len(kinds)} faults across a link: {obstacle}")
            elif kinds:
                faults = list(zip(kinds, seeds, strict=False))
                where = f"{procedure}, far side {list(far)}"
                runs[where] = pool.submit(run_trials, procedure, far, request.patience, faults)
        for where, run in runs.items():
            for trial in run.result():
                trials.append(trial)
                for violation in _violations(trial):
                    print(
                        f"{trial.kind} {trial.seed} ({where}, victim {trial.victim}): {violation}"
                    )

    rows = [
        (kind, [t for t in trials if t.kind == kind]) for kind in ON_ONE_MACHINE | ACROSS_A_LINK
    ]
    heads = ("fault", "count", "goals", "succeeded", "stops", "slowest", "next goal", "violations")
    print(table(heads, [_row(*row) for row in [*rows, ("all", trials)] if row[1]]))
    print(f"{time.monotonic() - began:.0f} s; load average {os.getloadavg()[1]:.1f} over 5 min")
    sys.exit(any(map(_violations, trials)))


def _draw(across_a_link: bool, only: str | None, number: int, seed: int) -> list[str]:
    """Whole rounds as far as possible, so that every kind comes up, in a drawn order."""
    kinds = ACROSS_A_LINK if across_a_link else ON_ONE_MACHINE
    one_round = [kind for kind in kinds if only in (None, kind) for _ in range(kinds[kind][1])]
    drawn = list(islice(cycle(one_round), number))
    Random(seed).shuffle(drawn)
    return drawn


def _violations(trial: Trial) -> list[str]:
    late = [f"a stop took {stop * 1e3:.0f} ms" for stop in trial.stops if stop > STOP_LIMIT]
    return trial.violations + late


def _row(kind: str, trials: list[Trial]) -> tuple[str, ...]:
    stops = [stop for trial in trials for stop in trial.stops]
    cells = (
        kind,
        len(trials),
        sum(trial.goals for trial in trials),
        sum(trial.succeeded for trial in trials),
        len(stops),
        f"{max(stops, default=0) * 1e3:.0f} ms",
        f"{max(trial.recovery for trial in trials):.1f} s",
        sum(len(_violations(trial)) for trial in trials),
    )
    return tuple(map(str, cells))


if __name__ == "__main__":
    main()
