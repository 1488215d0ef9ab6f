"""What the real JointTrajectoryController commands when a skill asks for a steady 0.5 rad/s.

It needs ros2_control on AMENT_PREFIX_PATH. The stock mock joints follow at once; the column `lag`
shows whether the installed ones honour the hardware parameters `delay` and `lag`.
"""

import argparse
import shutil
import sys
import tempfile
from itertools import product

import numpy as np

from skill_nodes.cli.output import table
from tests.hardware import ros2_control as real

GRIPPER = "gripper_command"
AN_HOUR_AHEAD = ("env", "FAKETIME_DONT_FAKE_MONOTONIC=1", "faketime", "-f", "+1h")
CONDITIONS = {
    "ideal": {},
    "20 ms delay": {"hardware": {"delay": 0.02}},
    "40 ms delay": {"hardware": {"delay": 0.04}},
    "20 ms lag": {"hardware": {"lag": 0.02}},
    "clock 1 h ahead": {"hardware": {"delay": 0.02}, "prefix": AN_HOUR_AHEAD},
    "scaling 0.8": {"hardware": {"delay": 0.02}, "scaling": 0.8},
    "scaling 0.5": {"hardware": {"delay": 0.02}, "scaling": 0.5},
    "scaling 0.2": {"hardware": {"delay": 0.02}, "scaling": 0.2},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rates", type=int, nargs="+", default=[100, 500], help="in Hz")
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    parser.add_argument("--runs", type=int, default=3, help="of each; the worst is shown")
    request = parser.parse_args()
    if not real.program("ros2_control_node"):
        sys.exit("ros2_control is not on AMENT_PREFIX_PATH")

    rows = []
    for rate, name in product(request.rates, request.conditions):
        if "prefix" in CONDITIONS[name] and not shutil.which("faketime"):
            print(f"left out {name}: it needs faketime")
            continue
        runs = _measure(rate, CONDITIONS[name], request.runs)
        speeds = np.concatenate([run.speeds for run in runs])
        steady = np.abs(speeds / (0.5 * CONDITIONS[name].get("scaling", 1)) - 1) <= 0.25
        cells = (
            f"{steady.mean():.1%}",
            *(_span([getattr(run, part) for run in runs]) for part in ("speeds", "tick_speeds")),
            f"{max(run.acceleration for run in runs):.1f}",
            *(
                f"{1000 * max(getattr(run, part) for run in runs):.0f} ms"
                for part in ("lag", "rest")
            ),
        )
        rows.append((f"{rate} Hz", name, *cells))
        print(*rows[-1], sep="  ", file=sys.stderr)
    heads = (
        "rate",
        "arm",
        "cycles within 25%",
        "rad/s by cycle",
        "over 20 ms",
        f"rad/s² of {real.ACCELERATION}",
    )
    print(table((*heads, "lag", "rest after kill"), rows))


def _measure(rate: int, condition: dict, count: int) -> list[real.Run]:
    runs = []
    for _ in range(count):
        with (
            tempfile.TemporaryDirectory() as folder,
            real.mock_arm(folder, GRIPPER, rate=rate, **condition) as domain,
            real.served(folder, domain, real.PROFILE.replace("MODE", GRIPPER)) as cell,
        ):
            runs.append(real.turn_and_kill(cell))
    return runs


def _span(speeds: list[np.ndarray]) -> str:
    joined = np.concatenate(speeds)
    return f"{joined.min():.2f} to {joined.max():.2f}"


if __name__ == "__main__":
    main()
