"""Success through the hardware bridge, judged by the stand-in driver's physics.

`pick_place` gets a cloned `align`. `plug` and `plug_search` get two wrist cameras and a wrench.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from skill_interfaces import srv
from std_srvs.srv import Trigger

from skill_nodes.api.episodes import run_episodes
from skill_nodes.nodes.hardware.bridge import RESET_STOP
from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.recording.messages import metrics_from
from skill_nodes.robots.hardware.profile import SHIPPED
from skill_nodes.robots.profile import DEFAULT_ROBOT, robot_names
from skill_nodes.runtime.job import Job
from tests.hardware.rehearsal import rehearsal

LEARNED = {"pick_place": "align", "plug": "seat", "plug_search": "seat"}
RECORDED_SEEDS = range(100)
FIRST_UNSEEN_SEED = 1_000_000
SETTLING = 0.8
"""For the bridge to let go of the arm, in s."""


def ask(client: StackClient, kind: Any, name: str, **fields: Any) -> Any:
    service = client.node.create_client(kind, name)
    client.wait_until(service.service_is_ready, name, 60)
    answer = service.call_async(kind.Request(**fields))
    client.wait_until(answer.done, name, 30)
    client.node.destroy_client(service)
    return answer.result()


def set_table(client: StackClient, seed: int) -> None:
    time.sleep(SETTLING)
    ask(client, srv.Reset, "stand_in/reset", seed=seed)
    client.wait_until(lambda: ask(client, Trigger, RESET_STOP).success, "the bridge", 30)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("procedure", nargs="?", default="pick_place", choices=list(LEARNED))
    parser.add_argument("--robot", choices=robot_names(), default=DEFAULT_ROBOT)
    parser.add_argument(
        "--model", type=Path, help="an ONNX file for align or seat, in place of the usual one"
    )
    parser.add_argument("--hardware", type=Path, help="a hardware profile other than the default")
    parser.add_argument("--delay", type=float, default=0.02, help="each way, in s")
    parser.add_argument("--image-delay", type=float, default=0.06, help="in s")
    parser.add_argument("--image-rate", type=float, default=30.0, help="in Hz")
    parser.add_argument("--episodes", type=int, default=50)
    parser.add_argument("--baseline-episodes", type=int, default=10, help="of an untrained align")
    parser.add_argument("--seed", type=int, default=FIRST_UNSEEN_SEED)
    request = parser.parse_args()

    if request.procedure != "pick_place":
        request.hardware = request.hardware or SHIPPED / f"{request.robot}_plug.yaml"
        _measure(request.procedure, request.model, request.episodes, request)
        return
    with tempfile.TemporaryDirectory() as folder:
        bag, untrained = Path(folder, "bag"), Path(folder, "untrained.onnx")
        learned = request.model or Path(folder, "align.onnx")
        run_episodes(Job("pick_place", request.robot, record=bag), "local", RECORDED_SEEDS)
        _clone(request.robot, bag, untrained, updates=0)
        if request.model is None:
            _clone(request.robot, bag, learned)
        _measure("learned", learned, request.episodes, request)
        _measure("untrained", untrained, request.baseline_episodes, request)


def _clone(robot: str, bag: Path, model: Path, **settings: int) -> None:
    # Importing torch is slow, and `rehearsal` has no need of it.
    from skill_nodes.learning.cloning.config import CloningConfig
    from skill_nodes.learning.train import train

    train("pick_place", "align", model, CloningConfig(**settings), robot=robot, bags=[bag])


def _measure(name: str, model: Path | None, episodes: int, request: argparse.Namespace) -> None:
    if not episodes:
        return
    seeds = range(request.seed, request.seed + episodes)
    job = Job(
        request.procedure, request.robot, {LEARNED[request.procedure]: model} if model else {}
    )
    simulated = run_episodes(job, "local", seeds).successes
    failures = Counter[str]()
    metrics = defaultdict[str, list[float]](list)
    flaws = {name: vars(request)[name] for name in ("delay", "image_delay", "image_rate")}
    with rehearsal(job, request.hardware, **flaws) as client:
        client.wait_until_ready()
        for seed in seeds:
            set_table(client, seed)
            outcome = client.run(seed).outcome
            verdict = ask(client, srv.Judge, "stand_in/judge")
            for metric, value in metrics_from(verdict).items():
                metrics[metric].append(value)
            if not verdict.success:
                failures[outcome.text or f"the procedure {outcome.status.name.lower()}"] += 1
    print(
        f"{request.robot}, {name}: {episodes - failures.total()}/{episodes} through the bridge, "
        f"{request.delay * 1000:g} ms each way, {simulated}/{episodes} in simulation",
        *(f"  {count} failed: {reason}" for reason, count in failures.most_common()),
        *(
            f"  {key}: median {median(each):.3g}, most {max(each):.3g}"
            for key, each in metrics.items()
        ),
        sep="\n",
        flush=True,
    )


if __name__ == "__main__":
    main()
