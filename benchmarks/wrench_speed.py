"""Ticks per second of the `local` runtime with `tool_wrench`, beside the same episodes without."""

import time

from skill_nodes import load_procedure
from skill_nodes.runtime.local import LocalRuntime

SEEDS = range(30)


def main() -> None:
    runtimes = []
    for sensors in ((), ("tool_wrench",)):
        procedure = load_procedure("pick_place")
        world = procedure.make_world(requested=sensors)
        procedure.prepare(world.spec)
        runtimes.append(LocalRuntime(procedure, world))
    ticks, seconds = [0, 0], [0.0, 0.0]
    # Alternating by episode gives both sides the same share of the machine's noise.
    for seed in SEEDS:
        for side, runtime in enumerate(runtimes):
            began = time.thread_time()
            ticks[side] += runtime.run(seed).ticks
            seconds[side] += time.thread_time() - began
    plain, sensing = (count / spent for count, spent in zip(ticks, seconds, strict=True))
    print(f"with the wrench {sensing:.0f} ticks/s, without {plain:.0f}: {sensing / plain:.0%}")


if __name__ == "__main__":
    main()
