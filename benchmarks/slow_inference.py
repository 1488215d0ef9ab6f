"""Ticks without a fresh command in real time, with 100 ms added to each inference of `align`."""

import argparse
import tempfile
import time
from pathlib import Path

from skill_interfaces import msg

from skill_nodes.nodes.launching.client import private_stack
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.procedures.loading import find_procedure
from skill_nodes.runtime.job import Job

DELAY = 0.1
SEEDS = range(2_000_000, 2_000_020)


class Slow(OnnxOption):
    def act(self, observation):
        time.sleep(DELAY)
        return super().act(observation)


def measure(model: Path, folder: Path) -> None:
    (folder / "slow.py").write_text(Path(__file__).read_text())
    procedure = folder / "slow.yaml"
    slow = f"option: {{'slow:Slow': '{model.resolve()}'}}"
    procedure.write_text(find_procedure("pick_place").read_text().replace("option: align", slow))
    info = OnnxOption(model).info
    ticks = missed = successes = 0
    with private_stack(Job(str(procedure), info.spec.robot, realtime=True)) as client:
        client.wait_until_ready()
        applied = []
        client.node.create_subscription(msg.Applied, "bridge/applied", applied.append, 1000)
        for result in map(client.run, SEEDS):
            # A tick counts as served only by a command that answers that very tick.
            served = [
                t.tick for t in applied if t.holders == ["skills/align"] and t.answered[0] == t.tick
            ]
            span = served[-1] - served[0] + 1 if served else result.skills[-1].ticks
            ticks, missed = ticks + span, missed + span - len(served)
            successes += result.success
            applied.clear()
    print(
        f"horizon {info.horizon}: {missed} of {ticks} ticks without a new action after the first "
        f"chunk; success {successes}/{len(SEEDS)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="align, from `train --horizon H`")
    for model in parser.parse_args().models:
        with tempfile.TemporaryDirectory() as folder:
            measure(model, Path(folder))


if __name__ == "__main__":
    main()
