"""The kitting example on unseen seeds: learned and scripted, with its retry and without.

The seeds are shared among the six orders of the three parts.
"""

import argparse
from itertools import pairwise, permutations
from pathlib import Path
from statistics import fmean

import skill_nodes
from skill_nodes.evaluation.tally import by_cause, is_setback
from skill_nodes.options import ForEach
from skill_nodes.procedures.loading import load_procedure

REPOSITORY = Path(__file__).parents[1]
FIRST_SEED = 1_000_000
RATE = 50
ORDERS = list(permutations(("red", "green", "blue")))


def episodes_of(use, retry, count):
    procedure = load_procedure(REPOSITORY / "examples/kitting/procedure.yaml")
    if not retry:
        (attempt,) = procedure.root.children[0].children
        procedure.root = ForEach("part", attempt, items_from="parts")
    bounds = [FIRST_SEED + count * number // len(ORDERS) for number in range(len(ORDERS) + 1)]
    for parts, (first, end) in zip(ORDERS, pairwise(bounds), strict=True):
        settings = {"episodes": end - first, "seed": first, "arguments": {"parts": parts}}
        yield from skill_nodes.run(procedure, runtime="local", use=use, **settings).episodes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default=REPOSITORY / "models/kitting_align.onnx")
    parser.add_argument("--episodes", type=int, default=100, help="at least 6")
    request = parser.parse_args()
    for retry in (True, False):
        for name, use in (("learned", {"align": request.model}), ("scripted", {})):
            results = list(episodes_of(use, retry, request.episodes))
            kits = [result for result in results if result.success]
            print(
                f"{name}, {'with' if retry else 'no'} retry: {len(kits)}/{len(results)}, "
                f"{fmean([kit.ticks for kit in kits] or [0]) / RATE:.1f} s a kit, "
                f"{sum(any(map(is_setback, kit.skills)) for kit in kits)} kits after a failure",
                flush=True,
            )
            for cause, seeds in by_cause(results).items():
                print(f"  {len(seeds)}: {cause}", flush=True)


if __name__ == "__main__":
    main()
